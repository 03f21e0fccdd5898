"""`photoray evaluate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import UsageError
from .options import AsJson, Cluster, Precision, option
from .output import note, plural, print_json, print_table, say
from .rated import FIXATIONS_HELP, PHOTOS_HELP, RATINGS_HELP, Group, RatingColumn, Scale, Splits, ratings_file

if TYPE_CHECKING:
    from ..training.evaluation.findings import Findings

commands = typer.Typer()


@commands.command()
def evaluate(
    models: Annotated[list[str], typer.Argument(help="Model folders, 'shipped' or 'open'.")],
    ratings: Annotated[str | None, option("ratings", RATINGS_HELP)] = None,
    fixations: Annotated[str | None, option("fixations", FIXATIONS_HELP)] = None,
    questions: Annotated[str | None, option("questions", "The --out of `photoray dataset`.")] = None,
    photos: Annotated[str | None, option("photos", PHOTOS_HELP)] = None,
    report: Annotated[str, option("report", "Where to write the HTML report.")] = "evaluation.html",
    quality: Annotated[bool, option("quality", "The ratings are of technical quality, not appeal.")] = False,
    scale: Scale = None,
    rating_column: RatingColumn = None,
    group: Group = None,
    splits: Splits = None,
    precision: Precision = "auto",
    cluster: Cluster = None,
    as_json: AsJson = False,
) -> None:
    """Compare models on ratings, fixations or questions that they were not trained on."""
    from ..catalog.export.pages import check_page_name
    from ..catalog.queries.matching import report_left_out
    from ..pipelines.score.encoding import encoding_on
    from ..training.evaluation.predictions import candidates, rating_scale
    from ..training.evaluation.report import write_report
    from ..training.evaluation.saliency import evaluate_saliency
    from ..training.evaluation.scores import evaluate_scores
    from ..training.ratings.fixations import read_fixations
    from ..training.ratings.ratings import read_ratings

    check_page_name(report)
    with encoding_on(cluster):
        if questions and not (ratings or fixations):
            from ..training.evaluation.answers import evaluate_answerers

            findings = evaluate_answerers(models, questions)
        elif fixations and not (ratings or questions):
            findings = evaluate_saliency(
                candidates(models), read_fixations(fixations, photos).gazes, fixations, precision
            )
        elif ratings and photos and not (fixations or questions):
            chosen = candidates(models)
            rated = read_ratings(
                ratings_file(ratings, photos, scale, rating_column, group, splits), rating_scale(chosen)
            )
            report_left_out(rated.left_out)
            findings = evaluate_scores(chosen, rated, ratings, quality, precision)
        else:
            raise UsageError("Give --ratings with --photos, or --fixations, or --questions.")
    write_report(findings, report)
    if as_json:
        print_json(findings.records())
    else:
        print_findings(findings)
    note(f"The full report is in {report}")


def print_findings(findings: "Findings") -> None:
    for comparison in findings.comparisons:
        say(f"{comparison.title}, {plural(comparison.photos, 'photo')}")
        rows = [[model, *map(str, figures.values())] for model, figures in comparison.figures.items()]
        print_table(["Model", *comparison.measures], rows)
        say()
