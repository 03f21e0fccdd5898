"""The paper's whole experiment: the saliency network, the three rating networks, and their comparison."""

import logging
from dataclasses import replace

from ...catalog.table.table import Table
from ...errors import PhotorayError
from ...stages.stored_models import SHIPPED
from ..evaluation.findings import Findings
from ..evaluation.predictions import candidates
from ..evaluation.report import write_report
from ..evaluation.scores import evaluate_scores
from ..loop.destination import Destination
from ..loop.runner import Runner
from ..ratings.encoded import split_fixations
from ..ratings.fixations import Fixations
from ..ratings.ratings import RatingsFile
from .networks import prepare_ratings, require_votes, train_rating_network, train_saliency_network
from .recipes import Changes, load_recipe

log = logging.getLogger(__name__)
_DESIGNS = ("saliency", "nima", "omori", "two-stream")


def run_paper(
    file: RatingsFile,
    fixations: Fixations,
    table: Table | None,
    family: str,
    changes: Changes,
    out: Destination,
    runner: Runner,
) -> Findings:
    """Trains the `family-DESIGN` recipes into subfolders of `out`. On resuming, finished ones are kept."""
    folders = {design: replace(out, location=f"{out.folder}/{design}") for design in _DESIGNS}
    recipes = {design: changes.recipe(load_recipe(f"{family}-{design}")) for design in _DESIGNS}
    if not out.resume:
        for folder in folders.values():
            folder.check()
    ratings, fixations = prepare_ratings(file, table), split_fixations(fixations)
    require_votes(ratings)
    if "test" not in ratings.split:
        raise PhotorayError("The splits given have no test photos, so the networks could not be compared.")
    if not out.claim(recipes, ratings, fixations):
        for folder in folders.values():
            folder.check()
            folder.clear()
    pending = [design for design, folder in folders.items() if not folder.is_finished]
    with runner.session():
        for design in pending:
            log.info("Training the %s network.", design)
            if design == "saliency":
                train_saliency_network(fixations, recipes[design], folders[design], runner)
            else:
                train_rating_network(ratings, recipes[design], folders["saliency"].folder, folders[design], runner)
    models = candidates([*(folders[design].folder for design in _DESIGNS[1:]), SHIPPED])
    findings = evaluate_scores(models, ratings, file.path, quality=False, precision="auto")
    write_report(findings, f"{out.folder}/report.html")
    return findings
