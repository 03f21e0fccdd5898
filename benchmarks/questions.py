"""The paper's table for question answering, on public photos outside their test splits."""

import csv
import os

from corpora import DATA, SCRATCH
from measure import NO_CALLS_HOME, machine

import photoray
from photoray.catalog.table.table import Table
from photoray.cli.evaluation import print_findings
from photoray.models.hub import QUESTION_READER
from photoray.pipelines.questions.job import Switches, build_questions
from photoray.stages.stored_models import load_model
from photoray.training.evaluation.answers import evaluate_answers
from photoray.training.loop.destination import Destination
from photoray.training.loop.runner import Runner
from photoray.training.vqa.answerer import VqaRecipe, fit_answerer
from photoray.training.vqa.examples import Readings, look_at

FOLDER = SCRATCH / "questions"
SETS = {
    "plain": Switches(),
    "aoc": Switches(aoc=True),
    "aoda": Switches(aoc=True, aoda=True),
}
SOURCES = {
    "oasis/ratings.csv": ("train", "validation"),
    "osie/fixations.csv": ("train", "validation"),
    "clive/ratings.csv": ("validation",),
}


def labelled_table() -> Table:
    photos = {
        (DATA / sheet).with_name("images") / row["file"]
        for sheet, splits in SOURCES.items()
        for row in csv.DictReader((DATA / sheet).open())
        if row["split"] in splits
    }
    photoray.score(sorted(photos), FOLDER / "table.lance", label=True)
    return Table(str(FOLDER / "table.lance"))


def main() -> None:
    os.environ |= NO_CALLS_HOME
    print(machine())
    runs = {
        FOLDER / f"{design}-{name}": (name, VqaRecipe(design, width=64, epochs=3))
        for design in ("lxmert", "visualbert", "uniter")
        for name in SETS
    }
    table = labelled_table()
    sets = {
        name: build_questions(table, str(FOLDER / f"set-{name}"), switches, cluster="none", overwrite=True)
        for name, switches in SETS.items()
    }
    features, readings = look_at(sets["plain"].photos), Readings(QUESTION_READER)
    for folder, (name, recipe) in runs.items():
        state = fit_answerer(sets[name], features, readings, recipe, Runner(), Destination(str(folder), overwrite=True))
        print(folder.name, len(sets[name].split("train")), "questions", state.history[state.best_epoch - 1], flush=True)
    findings = evaluate_answers({folder.name: load_model(folder) for folder in runs}, sets["plain"], features, "plain")
    print_findings(findings)


if __name__ == "__main__":
    main()
