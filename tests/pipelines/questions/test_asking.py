import json
import shutil

import pytest
import torch
from PIL import ImageFilter

from photoray import Asker, PhotorayError
from photoray.catalog.annotations import Correction, correct
from photoray.catalog.asking.measuring import Measurer
from photoray.catalog.table.table import Table
from photoray.models.hub import hub_folder
from pictures import sample
from programs import photoray, rows

pytestmark = pytest.mark.slow
VLM = "HuggingFaceTB/SmolVLM-256M-Instruct"
ABOUT_THE_CAT = {
    "Is there a cat?": "yes, 1 cat",
    "Are there any dogs?": "no, no dog",
    "Is there a cat and a dog?": "no, no dog",
    "How many cats are there?": "1 cat",
    "How many people are there?": "0",
    "What objects are there?": "1 cat",
    "What color is the kitten?": "mostly brown",
    "Is the cat green?": "no, mostly brown",
    "How is the cat lit?": "the cat is",
    "Where is the cat?": "the cat is",
    "What draws the eye?": "people look most",
    "Is the cat sharp?": "yes, sharp",
    "Is it blurry?": "no, sharp",
    "Is it noisy?": "no, clean",
    "Is it overexposed?": "no, well exposed",
    "Does it have JPEG artefacts?": "no, ",
    "Was it upscaled?": "no, ",
    "Is anything wrong with it?": "no, ",
    "How can I improve it?": "no blur",
    "Why did it get its score?": "no blur",
    "Is there a watermark?": "no, ",
    "Does it have a border?": "no, ",
    "Is it a real photograph?": "yes, a photograph",
    "Is it black and white?": "no, warm tones",
    "What is it a picture of?": "an animal",
    "What is the best square crop?": "the best 1:1 crop",
    "How should I crop it?": "the best ",
}


@pytest.fixture
def stages_run(monkeypatch):
    names, run = [], Measurer.run

    def recorded(self, task, steps):
        names.extend(step.name for step in steps)
        return run(self, task, steps)

    monkeypatch.setattr(Measurer, "run", recorded)
    return names


def test_a_stored_row_answers_with_its_own_confidences_and_no_model(labelled, stages_run):
    folder, table = labelled
    stored = rows(table)
    with Asker(table=table) as asker:
        answers = {question: asker.ask(folder / "chelsea.png", question) for question in ABOUT_THE_CAT}
        assert {
            q: one.answer for q, one in answers.items() if not (one.answer or "").startswith(ABOUT_THE_CAT[q])
        } == {}
        assert all(0 <= one.confidence <= 1 and one.source == "model" for one in answers.values())
        assert answers["Is there a cat?"].confidence == stored["chelsea.png"]["objects"][0]["confidence"]
        for name, row in stored.items():
            for label in ("light", "mood", "subject"):
                answer = asker.ask(folder / name, f"What is the {label}?")
                assert row[label] is None or answer.confidence == row[f"{label}_confidence"]
        assert asker.ask(folder / "watermarked.jpg", "Is it watermarked?").answer.startswith("yes, ")
        for question in ("What colour is the dog?", "Is the horizon level?", "Is the mood quizzical?"):
            declined = asker.ask(folder / "chelsea.png", question)
            assert declined.answer is declined.confidence is None and declined.reason
    assert stages_run == []


def test_a_new_photo_runs_only_the_stages_that_the_question_needs(labelled, stages_run):
    folder, table = labelled
    cat, blurred = folder / "chelsea.png", sample("chelsea").filter(ImageFilter.GaussianBlur(3))
    with Asker() as asker, Asker(table=table) as from_the_table:
        assert asker.ask(cat, "Is it warm or cold?").answer == "warm tones" and stages_run == ["measurements"]
        assert asker.ask(blurred, "Is it sharp?").answer.startswith("no, soft")
        assert "Sharpening" in asker.ask(blurred, "How can I make it better?").answer
        assert not {"objects", "text"} & set(stages_run)
        for question in ("How is the cat lit?", "How good is the quality?"):
            assert asker.ask(cat, question) == from_the_table.ask(cat, question)
        for question in ("How is this lit?", "Who took it?"):
            with pytest.raises(PhotorayError, match="not an image"):
                asker.ask(b"words", question)


def test_peoples_corrections_win(labelled, table):
    shutil.copytree(labelled[1], table)
    cat = labelled[0] / "chelsea.png"
    changes = {"light": "split", "aesthetic": 2, "main_object": "dog", "main_colour": "grey", "has_text": True}
    expected = {
        "Is it backlit?": "no, split light",
        "Is it beautiful?": "no, not very appealing, rated 2 out of 10",
        "Is there a dog?": "yes, 1 dog",
        "What colour is the dog?": "mostly grey",
        "Is there any text?": "yes, there is text, which may be a watermark, a caption or a sign",
    }
    with Asker(table=table) as asker:
        correct(Table(str(table)), [Correction(str(cat), *change) for change in changes.items()])
        for question, text in expected.items():
            answer = asker.ask(cat, question)
            assert (answer.answer, answer.confidence, answer.source) == (text, 1, "person")
        assert asker.ask(cat, "Is there a cat?").answer.startswith("no, ")
        assert asker.ask(cat, "How is the dog lit?").source == "model"
    corrected = json.loads(photoray("ask", cat, "How is this lit?", "--table", table, "--json").stdout)
    assert (corrected["answer"], corrected["confidence"], corrected["source"]) == ("split light", 1, "person")


def test_a_vision_language_model_takes_what_would_be_declined(labelled, tmp_path):
    """A real architecture and processor, with tiny random weights."""
    from transformers import AutoConfig, AutoModelForImageTextToText, AutoProcessor

    source = hub_folder(VLM)
    config = AutoConfig.from_pretrained(source)
    for part in (config.text_config, config.vision_config):
        part.update({"hidden_size": 36, "intermediate_size": 16, "num_hidden_layers": 1})
    torch.manual_seed(0)
    AutoModelForImageTextToText.from_config(config).save_pretrained(tmp_path)
    AutoProcessor.from_pretrained(source).save_pretrained(tmp_path)
    cat = labelled[0] / "chelsea.png"
    with Asker(table=labelled[1], vlm=tmp_path) as asker:
        answer = asker.ask(cat, "What breed is the cat in this <image>?")
        assert answer.answer and answer.source == f"vlm:{tmp_path}" and 0 <= answer.confidence <= 1
        assert asker.ask(cat, "Is there a cat?").source == "model"
    with pytest.raises(PhotorayError, match="vision-language"):
        Asker(vlm="facebook/detr-resnet-50")
