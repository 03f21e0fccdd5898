"""The paper's table for question answering, and the shipped answerer, on public photos outside their test splits."""

import argparse
import csv
import os
from pathlib import Path

from corpora import DATA, SCRATCH
from measure import NO_CALLS_HOME, machine, verdict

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
    "shipped": Switches(wordings=2),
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["paper", "shipped"])
    parser.add_argument("--ship", type=Path, default=FOLDER / "shipped", help="where to save the shipped answerer")
    options = parser.parse_args()
    os.environ |= NO_CALLS_HOME
    print(machine())
    runs = {}
    if options.only != "shipped":
        designs = ("lxmert", "visualbert", "uniter")
        runs = {
            FOLDER / f"{d}-{name}": (name, VqaRecipe(d, width=64, epochs=3))
            for d in designs
            for name in ("plain", "aoc", "aoda")
        }
    if options.only != "paper":
        runs[options.ship] = "shipped", VqaRecipe(width=64, epochs=4, sees_labels=True)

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
    if options.only != "paper":
        figures = {
            name: {k: 100 * v.value for k, v in own.items()} for name, own in findings.comparisons[0].figures.items()
        }
        own = figures.popitem()[1]
        verdict("Overall", own["Overall"], 75, "%")
        verdict("Above question only", own["Overall"] - figures["question only"]["Overall"], 20, " points")
        verdict("Lost on new wordings", own["Overall"] - own["New wordings"], 5, " points", at_most=True)
        verdict("Off topic declined", own["Off topic declined"], 90, "%")


if __name__ == "__main__":
    main()
