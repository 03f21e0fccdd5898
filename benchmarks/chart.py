"""Draws docs/speed.png from benchmarks/results.json."""

import json
from pathlib import Path

from matplotlib.figure import Figure

ROOT = Path(__file__).parents[1]
SHOWN = {"camera, 1000 photos": "1,000 camera JPEGs", "camera, 20 photos": "20 camera JPEGs"}

results = json.loads((ROOT / "benchmarks/results.json").read_text())
figure = Figure((10, 3.2), layout="constrained")
for axes, (key, title) in zip(figure.subplots(1, len(SHOWN), sharex=True), SHOWN.items(), strict=True):
    rates = dict(
        sorted(((name, row["photos_per_second"]) for name, row in results[key].items()), key=lambda pair: pair[1])
    )
    colours = ["#d9622b" if name.startswith("photoray") else "#a9b2bc" for name in rates]
    axes.bar_label(axes.barh(list(rates), list(rates.values()), color=colours), fmt="%.1f", padding=3)
    axes.set(title=title, xlabel="Photos per second, whole process")
    axes.spines[["top", "right"]].set_visible(False)
figure.savefig(ROOT / "docs/speed.png", dpi=100)
