"""Options that describe rated photos and fixations, for training and evaluation."""

import re
from typing import TYPE_CHECKING, Annotated

from ..errors import UsageError
from .options import option

if TYPE_CHECKING:
    from ..catalog.table.table import Table
    from ..training.ratings.ratings import RatingsFile

RATINGS_HELP = "CSV, TSV, Parquet or AVA.txt: a mean per photo, vote counts, or a row per vote."
FIXATIONS_HELP = "A CSV with file, x and y, or CAT2000's folder."
PHOTOS_HELP = "The folder, bucket or other source that holds the photos."
Scale = Annotated[str | None, option("scale", "The ratings' range, such as 1-5, if not the one inferred.")]
RatingColumn = Annotated[str | None, option("rating-column", "The column of ratings, if it has an unusual name.")]
Group = Annotated[str | None, option("group", "A column whose equal values stay on one side of any split.")]
Splits = Annotated[str | None, option("splits", "A file with columns file and split.")]


def ratings_file(
    path: str, photos: "str | Table", scale: str | None, column: str | None, group: str | None, splits: str | None
) -> "RatingsFile":
    from ..training.ratings.ratings import RatingsFile

    found = re.fullmatch(r"\s*(-?\d+(?:\.\d+)?)\s*(?:-|–|,|:|\.\.|to)\s*(-?\d+(?:\.\d+)?)\s*", scale or "")
    ends = (float(found[1]), float(found[2])) if found else None
    if scale and not (ends and ends[0] < ends[1]):
        raise UsageError(f"--scale must be the lowest and highest rating, such as 1-5, not {scale!r}.")
    return RatingsFile(path, photos, ends, column, group, splits)
