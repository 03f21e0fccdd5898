import asyncio

from starlette.responses import PlainTextResponse

from photoray.serve.limiter import Admitted, Limiter
from photoray.serve.settings import Limits


def test_a_place_in_the_queue_is_free_as_soon_as_the_answer_is_sent():
    admitted, taken = Admitted(), []

    async def app(scope, receive, send):
        taken.append(admitted.requests)
        await PlainTextResponse("done")(scope, receive, send)
        taken.append(admitted.requests)

    async def receive():
        return {"type": "http.request", "body": b""}

    async def send(message):
        pass

    scope = {"type": "http", "method": "POST", "path": "/v1/score", "headers": []}
    asyncio.run(Limiter(app, Limits(), admitted)(scope, receive, send))
    assert [*taken, admitted.requests] == [1, 0, 0]
