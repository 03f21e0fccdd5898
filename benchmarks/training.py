"""Training: own taste on few and many ratings, and the loop's throughput against a plain torch loop."""

import argparse
import json
import shutil
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
import yaml
from corpora import DATA
from measure import machine, photoray, timed, verdict
from peers import CORES, Photos, open_upright
from scale import fresh, million_photos, synthetic_table
from sklearn.linear_model import RidgeCV

from photoray import score
from photoray.archive.sources.listing import Source
from photoray.catalog.table.table import Table
from photoray.models.cards import Network
from photoray.models.metrics import srcc
from photoray.models.networks import build_network, preprocessing_of
from photoray.stages.columns import matrix
from photoray.training.heads.taste import predict, taste_recipe
from photoray.training.networks.recipes import load_recipe
from photoray.training.ratings.encoded import VECTOR_NAMES, encode_ratings, pipeline_for
from photoray.training.ratings.ratings import RatingsFile, read_ratings


def train(ratings: Path, photos: Path, table: Path) -> tuple[float, float]:
    usage = timed(
        photoray(
            "train", "aesthetics", "--ratings", ratings, "--photos", photos, "--table", table, "--out", fresh("mine")
        )
    )
    print(usage.output)
    return usage.seconds, usage.peak_mb


def few() -> None:
    """The taste is how much CLIVE's raters disagreed, which no shipped head was taught."""
    photos, table, sheet = DATA / "clive/images", fresh("few.lance"), fresh("few") / "ratings.csv"
    rows = [line.split(",") for line in (DATA / "clive/ratings.csv").read_text().splitlines()[1:]]
    rows = [row for row in rows if row[1] != "test"][:600]
    score([photos / row[0] for row in rows], table)
    sheet.parent.mkdir()
    sheet.write_text("file,rating\n" + "".join(f"{row[0]},{row[3]}\n" for row in rows[:300]))
    verdict("300 ratings", train(sheet, photos, table)[0], 20, " s", at_most=True)

    sheet.write_text("file,rating\n" + "".join(f"{row[0]},{row[3]}\n" for row in rows))
    ratings, vectors = encode_ratings(
        read_ratings(RatingsFile(str(sheet), str(photos))), pipeline_for(None), Table(str(table))
    )
    random = np.random.default_rng(0)
    made_up = vectors[:, :768].astype(float) @ vectors[:, :768].astype(float).T @ random.normal(size=len(vectors))
    tastes = {
        "disagreement": ratings.mean.copy(),
        "made up": 5.5 + (made_up - made_up.mean()) / made_up.std() + random.normal(0, 0.5, len(vectors)),
    }
    seen, unseen = np.split(random.permutation(len(vectors)), 2)
    for name, taste in tastes.items():
        ratings.mean[:] = taste
        own = predict(taste_recipe("aesthetics").fit(vectors, seen, ratings, {}), vectors, unseen)[0]
        ridges = [
            RidgeCV(np.logspace(-3, 5, 17)).fit(x[seen], taste[seen]).predict(x[unseen])
            for x in (vectors.astype(float), vectors[:, :768].astype(float))
        ]
        verdict(
            f"SRCC on the taste '{name}', against ridge",
            srcc(own, taste[unseen]),
            round(max(srcc(r, taste[unseen]) for r in ridges), 4),
        )


def many(count: int = 250_000) -> None:
    photos, path, random = million_photos(count), fresh("many.lance"), np.random.default_rng(0)
    taste, lines = random.normal(size=768), ["file,rating"]

    def varied(batch: dict[str, pa.Array]) -> None:
        """Noise makes every row a different picture."""
        for name in VECTOR_NAMES:
            values = matrix(batch[name])
            values += values.std(0) * random.standard_normal(values.shape, np.float32)
            if name == "embedding":
                values /= np.linalg.norm(values, axis=1, keepdims=True)
                liking = (5.5 + values @ taste + random.normal(size=len(values))).clip(1, 10)
                lines.extend(f"{uri},{value:.2f}" for uri, value in zip(batch["uri"].to_pylist(), liking, strict=True))
            batch[name] = pa.FixedSizeListArray.from_arrays(values.astype(np.float16).ravel(), 768)

    synthetic_table(path, Source(str(photos)).photos(), with_vectors=True, edit=varied)
    path.with_suffix(".csv").write_text("\n".join(lines))
    seconds, megabytes = train(path.with_suffix(".csv"), photos, path)
    verdict(f"{count:,} ratings", seconds, 600, " s", at_most=True)
    verdict("Its memory", megabytes, 4000, " MB", at_most=True)
    shutil.rmtree(path)


def _pixels(path: str) -> np.ndarray:
    return np.array(open_upright(path, reduced=False).resize((224, 224)))


def plain_loop() -> float:
    recipe = load_recipe("small-omori")
    model = build_network(
        Network(design="omori", backbone=recipe.backbone, side=224, **preprocessing_of(recipe.backbone))
    )
    model, paths = model.to(memory_format=torch.channels_last), sorted(map(str, DATA.glob("oasis/images/*")))[:480]
    optimiser = torch.optim.AdamW(model.parameters())
    loader = torch.utils.data.DataLoader(
        Photos(paths, _pixels), 16, shuffle=True, num_workers=CORES, persistent_workers=True
    )
    for _ in range(2):
        started = time.perf_counter()
        for pixels in loader:
            with torch.autocast("cpu", torch.bfloat16):
                loss = sum(values.square().mean() for values in model(pixels).values())
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
    return len(paths) / (time.perf_counter() - started)


def throughput() -> None:
    """Photos per second in the training part of the second epoch, for ResNet-18."""
    recipe = fresh("recipe") / "omori.yaml"
    recipe.parent.mkdir()
    recipe.write_text(yaml.safe_dump(load_recipe("small-omori").model_dump() | {"most_per_bin": None}))
    data = [
        "--ratings",
        DATA / "oasis/ratings.csv",
        "--photos",
        DATA / "oasis/images",
        "--recipe",
        recipe,
        "--epochs",
        2,
    ]
    plain = plain_loop()
    for cluster in ("local", "none"):
        out = fresh("omori")
        timed(photoray("train", "aesthetics", *data, "--out", out, "--cluster", cluster))
        own = json.loads((out / "training/history.json").read_text())[-1]["examples_per_second"]
        verdict(f"--cluster {cluster} ({own:.0f}/s) against the plain bf16 loop ({plain:.0f}/s)", own / plain, 1, "x")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (few, many, throughput)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    print(machine())
    for chosen in parser.parse_args().only:
        checks[chosen]()
