"""photoray's HTTP application: around plain objects, or as `photoray serve`."""

import asyncio
import contextlib
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
from fastapi.testclient import TestClient

from photoray.serve.api import create_app
from photoray.serve.inference import Models
from photoray.serve.settings import Settings
from photoray.stages.scorer import Result
from pictures import jpeg
from programs import start, wait_for
from s3_servers import free_port

FULL, SCORING = "the-full-token-for-tests", "the-scoring-token-for-tests"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def served(scorer):
    """A Scorer as the application calls it."""

    async def score(photo):
        loaded = await asyncio.to_thread(scorer.load, photo)
        if loaded.error:
            raise loaded.error
        (result,) = await asyncio.to_thread(scorer.score_loaded, [loaded])
        return Result({**result, "model_version": "test", "precision": result.runtime})

    return score


def loaded(kind, **settings):
    model = kind(Settings(**settings))
    model.refresh()
    return model


def client_of(app, address="127.0.0.1"):
    return TestClient(app, "http://localhost:8000", client=(address, 50000))


def plain_client(scorer, **options):
    """`options` are those of `create_app`."""
    return client_of(create_app(Models(served(scorer)), **options))


def refusal(response, code):
    """The reason, after checking the one error format."""
    assert response.status_code == code, response.text
    problem = response.json()
    assert problem == {"status": "error", "code": code, "error": problem["error"]}
    return problem["error"]


@contextlib.contextmanager
def running_server(*options, env=None):
    """A client with the full token, the server's `process`, and the lines of its `log`."""
    port, tokens = free_port(), {"PHOTORAY_TOKEN": FULL, "PHOTORAY_SCORING_TOKEN": SCORING}
    process, log = start("serve", "--port", port, *options, env=tokens | (env or {})), []
    threading.Thread(target=lambda: [log.append(line) for line in process.stderr], daemon=True).start()
    try:
        wait_for(lambda: process.poll() is not None or any(line.startswith("Serving the") for line in log), 400)
        assert process.poll() is None, "".join(log)
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=bearer(FULL), timeout=120) as client:
            client.process, client.log = process, log
            yield client
    finally:
        process.send_signal(signal.SIGTERM)
        process.wait(90)
        print(*log[-60:])


@contextlib.contextmanager
def stalling_host():
    """A web server with a `url` that answers nothing. `asked` is set by a request, whose sender is then at work."""
    asked, done = threading.Event(), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.set()
            done.wait()

        do_HEAD = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        host.url, host.asked = f"http://127.0.0.1:{host.server_port}", asked
        threading.Thread(target=host.serve_forever, daemon=True).start()
        try:
            yield host
        finally:
            done.set()
            host.shutdown()


@contextlib.contextmanager
def traffic(server):
    """The responses to two clients who keep sending one photo."""
    responses, done = [], threading.Event()

    def client():
        while not done.is_set():
            responses.append(server.post("/v1/score", content=jpeg(0)))

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client) for _ in range(2)]
        try:
            wait_for(lambda: responses)
            yield responses
        finally:
            done.set()
    for finished in clients:
        finished.result()
