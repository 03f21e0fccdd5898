"""`photoray explain`."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from .options import AsJson, Device, Precision, option
from .output import print_json, print_table, say, short

if TYPE_CHECKING:
    from ..catalog.explaining.advice import Flaw
    from ..catalog.explaining.explanation import Explanation, Score
    from ..models.crops import Crop

commands = typer.Typer()


@commands.command()
def explain(
    photo: Annotated[str, typer.Argument(help="A path or URL. The photo need not be in the table.")],
    aspect: Annotated[
        list[str] | None, option("aspect", "Crop to this width:height, such as 4:5. May be repeated.")
    ] = None,
    table: Annotated[str | None, option("table", "The archive to rank it in; by default ./photoray.lance.")] = None,
    label: Annotated[bool, option("label", "Detect objects, so that crops keep the main one whole.")] = False,
    precision: Precision = "auto",
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Show a photo's scores and ranks, its flaws, and its best crops."""
    from ..catalog.explaining import api

    explanation = api.explain(photo, table, aspects=aspect, label=label, precision=precision, device=device)
    if as_json:
        print_json(asdict(explanation))
        return
    origin = "from the table" if explanation.stored else "scored now"
    say(f"{short(explanation.uri or photo)}: {explanation.width} × {explanation.height}, {origin}\n")
    for name, score in explanation.scores.items():
        say(f"{name:<10} {_score(score)}")
    for name, value in (("sharpness", explanation.sharpness), ("noise", explanation.noise)):
        if value is not None:
            say(f"{name:<10} {value:.3g}")
    _say_flaws(explanation.flaws or [])
    _say_crops(explanation)


def _score(score: "Score") -> str:
    parts = [f"{score.value:.1f}" + ("" if score.spread is None else f" ± {score.spread:.1f}")]
    if score.rank and score.of:
        parts.append(f"no. {score.rank:,} of {score.of:,}")
        if score.rank <= score.of / 2:
            parts.append(f"top {math.ceil(100 * score.rank / score.of)}%")
        elif score.of > 1:
            parts.append(f"bottom {math.ceil(100 * (score.of - score.rank + 1) / score.of)}%")
    if score.rating is not None:
        parts.append(f"a person gave {score.rating:g}")
    return ", ".join(parts)


def _say_flaws(flaws: list["Flaw"]) -> None:
    say("\nFlaws" if flaws else "\nNo flaw was found in focus, noise, compression, resolution or exposure.")
    for flaw in flaws:
        say(f"  {flaw.name}: {flaw.description}\n    {flaw.evidence}\n    {flaw.advice}")


def _say_crops(explanation: "Explanation") -> None:
    rows = [
        [aspect, ", ".join(map(str, crop.box)), f"{crop.gaze_kept:.0%}", _subject_in(crop)]
        for aspect, crop in explanation.crops.items()
    ]
    say()
    print_table(["crop", "left, top, right, bottom", "gaze kept", ""], rows)


def _subject_in(crop: "Crop") -> str:
    if not crop.subject:
        return ""
    return f"the {crop.subject} is too large to fit" if crop.cuts_subject else f"keeps the {crop.subject} whole"
