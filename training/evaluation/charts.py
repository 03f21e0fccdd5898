"""Charts, as PNG bytes."""

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

_EDGES = np.linspace(1, 10, 91).tolist()


def _png(figure: Figure) -> bytes:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110)
    return buffer.getvalue()


def uniformisation_chart(before: np.ndarray, after: np.ndarray) -> bytes:
    figure = Figure((9, 3), layout="constrained")
    for axes, title, means in zip(
        figure.subplots(1, 2, sharey=True), ("Natural", "Uniformised"), (before, after), strict=True
    ):
        axes.hist(means, _EDGES)
        axes.set(title=f"{title}: {len(means):,} photos", xlabel="Mean rating")
    return _png(figure)


def error_chart(true: np.ndarray, predicted: Mapping[str, np.ndarray]) -> bytes:
    """Each model's mean absolute error by 0.1 of the true mean."""
    figure = Figure((9, 3.5), layout="constrained")
    axes = figure.subplots()
    bins, member_of, counts = np.unique(np.floor(true * 10 + 1e-9) / 10, return_inverse=True, return_counts=True)
    lines = [
        axes.plot(bins + 0.05, np.bincount(member_of, abs(p - true)) / counts, ".-")[0] for p in predicted.values()
    ]
    for text in axes.legend(lines, list(predicted), frameon=False).get_texts():
        text.set_parse_math(False)
    axes.set(xlabel="True mean rating", ylabel="Mean absolute error", ylim=(0, None))
    return _png(figure)
