import csv
import json
import shutil

import pytest

from photoray import Asker, PhotorayError
from photoray.catalog.annotations import Correction, correct
from photoray.catalog.table.table import Table
from photoray.models.hub import QUESTION_READER
from photoray.pipelines.questions.files import QuestionSet
from photoray.pipelines.questions.job import Comments, Switches, build_questions
from photoray.stages.stored_models import load_model
from photoray.training.evaluation.answers import evaluate_answerers
from photoray.training.loop.destination import Destination
from photoray.training.loop.runner import Runner
from photoray.training.vqa.answerer import VqaRecipe, fit_answerer
from photoray.training.vqa.examples import Readings, look_at
from programs import photoray

pytestmark = pytest.mark.slow
CRITIQUES = [
    "I love how the warm window light falls across the whole scene.",
    "The busy background pulls my eye away, and it is a dull picture.",
    "A tighter square crop would have given you a much stronger image.",
]


def build(labelled, out, comments=None, **switches):
    return build_questions(Table(str(labelled[1])), str(out), Switches(**switches), comments, cluster="none")


@pytest.fixture(scope="module")
def plain(labelled, tmp_path_factory):
    out = tmp_path_factory.mktemp("questions")
    photoray("dataset", "--table", labelled[1], "--out", out, "--wordings", 2)
    return out


def test_a_question_set_on_ray_is_curated_split_by_photo_and_balanced(plain, labelled, tmp_path):
    data = QuestionSet.read(str(plain))
    questions, splits = data.questions.to_pylist(), {p["image_id"]: p["split"] for p in data.photos.to_pylist()}
    assert {"has_text", "has_border", "extreme_aspect"} <= set(data.report["photos"]["dropped"])
    assert len(splits) + sum(data.report["photos"]["dropped"].values()) == 22
    assert all(row["split"] == splits[row["image_id"]] for row in questions)
    train = [row for row in questions if row["split"] == "train" and row["category"] != "subjective"]
    assert 2 * sum(row["object"] is not None for row in train) == len(train)
    for row in questions:
        answers = [one["answer"] for one in row["answers"]]
        assert answers[0] == row["answer"] and len(set(answers)) == len(answers) <= 10
        assert len(row["answer"].split()) >= 2 and "{" not in row["question"]
    annotations = json.loads((plain / "vqa/train_annotations.json").read_text())["annotations"]
    assert [one["multiple_choice_answer"] for one in annotations] == data.split("train")["answer"].to_pylist()
    assert build(labelled, tmp_path / "here", wordings=2).questions.to_pylist() == questions


def test_the_switches_leave_the_test_set_alone(plain, labelled, tmp_path):
    adjusted = build(labelled, tmp_path, aoc=True, aoda=True, gate=True, wordings=2)
    same = (
        data.split("test").drop_columns("question_id").to_pylist() for data in (adjusted, QuestionSet.read(str(plain)))
    )
    assert next(same) == next(same) and "too obvious" in adjusted.report["questions"]["dropped"]
    assert all(
        0.3 <= one["level_after"] <= 0.7 for own in adjusted.report["confidence"].values() for one in own.values()
    )
    with pytest.raises(PhotorayError, match="holds a question set"):
        build(labelled, tmp_path)


def test_peoples_ratings_and_corrections_are_the_right_answers(labelled, tmp_path):
    table = Table(str(shutil.copytree(labelled[1], tmp_path / "table.lance")))
    photos = [str(path) for path in labelled[0].iterdir()]
    correct(table, [Correction(uri, *change) for uri in photos for change in (("aesthetic", 10), ("light", "split"))])
    questions = build((None, table.uri), tmp_path / "set").questions.to_pylist()
    for topic in ("aesthetic", "light"):
        best = {(row["label"], row["answers"][0]["confidence"]) for row in questions if row["topic"] == topic}
        assert [confidence for _, confidence in best] == [1]


def test_comments_go_through_review_into_the_set(labelled, tmp_path):
    lines = [f'{name},"{text}"' for name, text in zip(("astronaut", "coins.png", "unknown"), CRITIQUES, strict=True)]
    (file := tmp_path / "comments.csv").write_text("\n".join(["photo,comment", *lines]))
    first = build(labelled, tmp_path / "first", Comments(str(file), writer="google/flan-t5-small"))
    opinions = [row["answer"] for row in first.questions.to_pylist() if row["topic"] == "reception"]
    assert opinions == ["mostly praise", "mostly critical"]
    pairs = {row["photo"]: row for row in csv.DictReader((tmp_path / "first/review.csv").open())}
    assert pairs["astronaut"]["answer"].startswith("warm window light") and all(
        row["question"] for row in pairs.values()
    )

    verdicts = ["astronaut;;What is lovely?;warm light;Yes", "coins;;Why?;no idea;no", "unknown;;What helps?;a crop;y"]
    (tmp_path / "review.csv").write_text("\n".join(["photo;sentence;question;answer;keep", *verdicts]))
    second = build(labelled, tmp_path / "second", Comments(str(file), str(tmp_path / "review.csv")))
    assert [row["answer"] for row in second.questions.to_pylist() if row["topic"] == "comments"] == ["warm light"]
    assert second.report["comments"]["dropped"] == {"rejected in review": 1, "no such photo in the set": 1}


def test_each_design_learns_and_is_evaluated_beside_the_baselines(plain, tmp_path):
    data, readings = QuestionSet.read(str(plain)), Readings(QUESTION_READER)
    recipes = {design: VqaRecipe(design, width=32, epochs=4) for design in ("lxmert", "visualbert", "uniter")}
    recipes["pretrained"] = VqaRecipe("uniter", epochs=1, pretrained=QUESTION_READER)
    features = look_at(data.photos)
    for name, recipe in recipes.items():
        history = fit_answerer(data, features, readings, recipe, Runner(), Destination(str(tmp_path / name))).history
        assert history[-1]["train_loss"] < history[0]["train_loss"] or recipe.pretrained
    assert load_model(tmp_path / "pretrained").card.answering.config["hidden_size"] == 384
    figures = (
        evaluate_answerers([*(str(tmp_path / name) for name in recipes), "shipped"], str(plain)).comparisons[0].figures
    )
    assert list(figures)[:3] == ["most common answer", "question only", "lxmert (lxmert, plain)"]
    assert figures.popitem()[1]["Overall"].value > max(0.75, figures["question only"]["Overall"].value)


@pytest.mark.exhaustive
def test_two_ray_workers_train_an_answerer(plain, tmp_path):
    options = ["--design", "lxmert", "--width", 32, "--epochs", 1, "--workers", 2]
    assert "photoray ask" in photoray("train", "vqa", "--questions", plain, "--out", tmp_path, *options).stdout
    assert load_model(tmp_path).card.answering.design == "lxmert"


def test_a_trained_design_answers_through_the_model_option(plain, labelled, table, tmp_path):
    data, folder = QuestionSet.read(str(plain)), str(tmp_path / "answerer")
    recipe = VqaRecipe(width=32, epochs=10, sees_labels=True)
    fit_answerer(data, look_at(data.photos), Readings(QUESTION_READER), recipe, Runner(), Destination(folder))
    shutil.copytree(labelled[1], table)
    night = labelled[0] / "hubble_deep_field.png"
    with Asker(folder, table) as asker:
        answer = asker.ask(night, "How is this lit?")
        assert (answer.answer, answer.source) == ("low-key light", "model")
        assert asker.ask(night, "What colour is the dog?").answer is None
        correct(Table(str(table)), [Correction(str(night), "light", "split")])
        assert asker.ask(night, "How is this lit?").source == "person"
