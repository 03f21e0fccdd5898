"""`photoray ask` and `photoray dataset`."""

import shlex
from dataclasses import asdict
from typing import Annotated

import typer

from .. import defaults
from ..errors import UsageError
from .options import AsJson, Cluster, Device, Precision, TableOption, Where, option, table_if_any
from .output import plural, print_json, say

commands = typer.Typer()
Vlm = Annotated[
    str | None, option("vlm", "A transformers vision-language model, for the questions that would be declined.")
]


@commands.command()
def ask(
    photo: Annotated[str, typer.Argument(help="A path or URL.")],
    question: Annotated[
        str, typer.Argument(help="In English, about its flaws, light, colour, objects, crops or appeal.")
    ],
    model: Annotated[str | None, typer.Option("--model", help="A model from `photoray train vqa`.")] = None,
    table: Annotated[
        str | None, option("table", "The table with its measurements and corrections; by default ./photoray.lance.")
    ] = None,
    vlm: Vlm = None,
    precision: Precision = "auto",
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Answer a question about a photo, from its measurements."""
    from ..catalog.asking.asker import Asker

    with Asker(model, table_if_any(table), precision, device, vlm=vlm) as asker:
        answer = asker.ask(photo, question)
    if as_json:
        print_json(asdict(answer))
    elif answer.answer is None:
        say(f"No answer. {answer.reason}")
    else:
        sureness = f"{answer.confidence:.0%}"
        notes = {"model": sureness, "person": "corrected by a person"}
        say(f"{answer.answer} ({notes.get(answer.source or '', f'said by {vlm}, not measured')})")
        if answer.runners_up:
            say("Runners-up: " + ", ".join(f"{other.answer} ({other.confidence:.0%})" for other in answer.runners_up))


@commands.command()
def dataset(
    out: Annotated[str, option("out", "The folder for the question set, on disk or S3.")],
    table: TableOption = defaults.TABLE,
    where: Where = None,
    aoc: Annotated[bool, option("aoc", "Adjust each class's confidence into 0.3-0.7.")] = False,
    aoda: Annotated[bool, option("aoda", "Drop obvious and controversial questions.")] = False,
    gate: Annotated[bool, option("gate", "Drop topics on which a baseline gets under 50%.")] = False,
    unbalanced: Annotated[bool, option("unbalanced", "Keep unequal numbers of object and picture questions.")] = False,
    wordings: Annotated[int, option("wordings", "Ask each question in so many wordings.", min=1, max=10)] = 1,
    comments: Annotated[str | None, option("comments", "A sheet of photos and people's comments on them.")] = None,
    review: Annotated[str | None, option("review", "An earlier run's review.csv, with people's verdicts.")] = None,
    writer: Annotated[str | None, option("writer", "The model that writes questions; flan-t5-base.")] = None,
    cluster: Cluster = None,
    overwrite: Annotated[bool, option("overwrite", "Replace what is in --out.")] = False,
    as_json: AsJson = False,
) -> None:
    """Build questions and answers from a labelled table, for `photoray train vqa`."""
    if (review or writer) and not comments:
        raise UsageError("--review and --writer need --comments.")
    from ..catalog.table.table import Table
    from ..pipelines.questions.job import QUESTION_WRITER, Comments, Switches, build_questions

    switches = Switches(aoc, aoda, gate, not unbalanced, wordings)
    source = Comments(comments, review, writer or QUESTION_WRITER) if comments else None
    report = build_questions(Table(table), out, switches, source, where, cluster, overwrite).report
    if as_json:
        print_json(report)
        return
    for noun, part in (("photo", report["photos"]), ("question", report["questions"])):
        splits = ", ".join(f"{count:,} {split}" for split, count in part["kept"].items())
        say(f"Kept {plural(sum(part['kept'].values()), noun)}: {splits}.")
        _say_dropped(part["dropped"])
    if part := report.get("comments"):
        say(f"{plural(part['read'], 'comment')} gave {plural(part['pairs'], 'pair')}; {part['kept']:,} are used.")
        _say_dropped(part["dropped"])
    say(f"\nDistributions and thresholds are in {out}/report.json.")
    say(f"Next: photoray train vqa --questions {shlex.quote(out)} --out answerer")


def _say_dropped(reasons: dict[str, int]) -> None:
    for reason, count in reasons.items():
        say(f"  dropped {count:,}: {reason}")
