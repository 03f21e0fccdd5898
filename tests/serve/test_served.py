"""The objects inside the replicas, without Ray."""

import asyncio
import gc
import shutil
import threading
from dataclasses import asdict
from types import SimpleNamespace

import psutil
import pytest

import photoray
from photoray.errors import PhotorayError
from photoray.models.model import SHIPPED_FOLDER
from photoray.models.runtime.runtime import Runtime
from photoray.serve.api import create_app
from photoray.serve.batching import Batcher
from photoray.serve.inference import Models
from photoray.serve.served import ServedScorer, heavy_models
from photoray.serve.settings import Settings
from pictures import jpeg
from programs import rows
from servers import client_of, loaded, refusal


def test_waiting_photos_form_batches_and_one_that_breaks_the_model_fails_alone():
    batches, decoded = [], threading.Semaphore(0)

    class Scorer:
        def load(self, photo):
            return SimpleNamespace(photo=photo, error=None)

        def score_loaded(self, photos):
            batches.append([item.photo for item in photos])
            if len(batches) == 1:
                decoded.acquire()
            return [10 // item.photo for item in photos]

    async def scenario():
        batcher = Batcher(Scorer(), Runtime("cpu", "fp32"), cores=1)
        calls = [asyncio.create_task(batcher.score(1))]
        while not batches:
            await asyncio.sleep(0.001)
        calls += [asyncio.create_task(batcher.score(photo)) for photo in (2, 0, 3, 5, 10)]
        while batcher._waiting.qsize() < 5:
            await asyncio.sleep(0.001)
        decoded.release()
        return await asyncio.gather(*calls, return_exceptions=True)

    first, second, failed, *others = asyncio.run(scenario())
    assert [first, second, *others] == [10, 5, 3, 2, 1] and isinstance(failed, ZeroDivisionError)
    assert batches[:2] == [[1], [2, 0, 3, 5]]


@pytest.mark.slow
def test_a_chosen_model_wins_over_the_tables_and_is_followed_unless_damaged(photos, table, other_head, tmp_path):
    photoray.score(photos / "000.jpg", table, model=other_head)
    shutil.copytree(SHIPPED_FOLDER / "aesthetics", chosen := tmp_path / "chosen")
    model = loaded(ServedScorer, table=str(table), model=[str(chosen)])
    first, stored = asyncio.run(model(jpeg(0))), rows(table)["000.jpg"]["aesthetic"]
    assert first.aesthetic != stored
    decoders = len(psutil.Process().children())

    (chosen / "weights.safetensors").write_bytes(b"half")
    with pytest.raises(PhotorayError, match="damaged"):
        model.refresh()
    assert asyncio.run(model(jpeg(0))).model_version == first.model_version

    shutil.copytree(other_head, chosen, dirs_exist_ok=True)
    model.refresh()
    second = asyncio.run(model(jpeg(0)))
    assert second.aesthetic == stored and second.model_version != first.model_version
    gc.collect()
    assert len(psutil.Process().children()) <= decoders


@pytest.mark.slow
def test_label_and_ask_give_what_their_commands_give(labelled):
    folder, table = labelled
    settings = {"table": str(table), "label": True, "ask": True}
    models = {
        name: loaded(kind, **settings)
        for name, kind in ({"score": ServedScorer} | heavy_models(Settings(**settings))).items()
    }
    client = client_of(create_app(Models(**models), allow=(str(folder),)))
    stored, photo = rows(table)["chelsea.png"], (folder / "chelsea.png").read_bytes()

    result = client.post("/v1/label", json={"uri": stored["uri"]}).json()
    assert client.post("/v1/bulk", json={"uris": [stored["uri"]], "label": True}).json() == result
    assert result.pop("precision") and result.pop("model_version") and result["main_object"] == "cat"
    assert result == {name: stored[name] for name in result} | {"source": None}

    with photoray.Asker(table=table) as asker:
        expected = asdict(asker.ask(photo, "How is the light?"))
    answer = client.post("/v1/ask", files={"file": photo}, data={"question": "How is the light?"}).json()
    assert answer.items() > expected.items() and answer["answer"] and answer["model_version"]
    assert "question" in refusal(client.post("/v1/ask", content=photo), 422)
    assert "not an image" in refusal(client.post("/v1/ask?question=Is+it+sharp", content=b"broken"), 422)
