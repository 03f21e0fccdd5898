"""photoray against its peers: whole processes, in alternation, on the same photos."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from corpora import KINDS, SCRATCH, corpus
from measure import NO_CALLS_HOME, Usage, machine, photoray, timed, verdict
from peers import PEERS

from photoray import Scorer
from photoray.catalog.table.table import Table
from photoray.models.encoder.checkpoint import checkpoint_folder
from photoray.models.runtime.choice import choose_runtime
from photoray.stages.columns import matrix

OURS = {"photoray": "none", "photoray-ray": "local"}
CHECKED = 16  # photos whose embeddings are compared with `--precision full`
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def run_once(name: str, folder: Path) -> tuple[Usage, np.ndarray]:
    with tempfile.TemporaryDirectory() as scratch:
        if name in OURS:
            usage = timed(
                photoray("score", folder, "--table", f"{scratch}/t", "--cluster", OURS[name], "--device", "cpu")
            )
            rows = Table(f"{scratch}/t").latest().to_table(["uri", "embedding"], filter="status = 'ok'")
            return usage, matrix(rows.sort_by("uri")["embedding"])
        usage = timed([sys.executable, Path(__file__).with_name("peers.py"), name, folder, f"{scratch}/out.npy"])
        return usage, np.load(f"{scratch}/out.npy")


def compare(kind: str, count: int, names: list[str], rounds: int) -> dict[str, dict[str, float]]:
    folder = corpus(kind, count)
    with Scorer(precision="full", device="cpu") as full:
        reference = np.stack([result.embedding for result in full.score(sorted(folder.iterdir())[:CHECKED])])
    for photo in folder.iterdir():
        photo.read_bytes()  # into the page cache, for the first contender as for the last
    runs: dict[str, list[Usage]] = {name: [] for name in names}
    cosines = {}
    for _ in range(rounds):
        for name in names:
            usage, embeddings = run_once(name, folder)
            assert len(embeddings) == count, f"{name} embedded {len(embeddings)} of {count} photos"
            checked = embeddings[:CHECKED] / np.linalg.norm(embeddings[:CHECKED], axis=1, keepdims=True)
            runs[name].append(usage)
            print(f"  {name}: {usage.seconds:.1f} s", flush=True)
            cosines[name] = float((checked * reference).sum(1).mean())
    return {
        name: {
            "photos_per_second": round(count / statistics.median(usage.seconds for usage in usages), 2),
            "cpu_seconds": round(statistics.median(usage.cpu_seconds for usage in usages), 1),
            "peak_mb": round(max(usage.peak_mb for usage in usages)),
            "largest_process_mb": round(max(usage.largest_mb for usage in usages)),
            "cosine": round(cosines[name], 4),
        }
        for name, usages in runs.items()
    }


def report(kind: str, rows: dict[str, dict[str, float]], avx2: bool) -> None:
    print(f"{'':18}{'photos/s':>9}{'CPU s':>8}{'all MB':>8}{'top MB':>8}{'cosine':>8}")
    for name, row in rows.items():
        print(f"{name:18}{row['photos_per_second']:9.2f}" + "".join(f"{value:8g}" for value in list(row.values())[1:]))
    rate = {name: row["photos_per_second"] for name, row in rows.items()}
    targets = [
        ("photoray", "tuned", 1 if avx2 or kind == "phone" else 2),
        ("photoray", "openvino-loop", 1),
        ("photoray", "stock", 6),
        ("photoray-ray", "ray-tuned", 2.5),
        ("photoray-ray", "ray-stock", 6),
    ]
    for ours, ending, target in targets:
        if ours in rate and (rivals := [name for name in rate if name.endswith(ending)]):
            fastest = max(rivals, key=rate.__getitem__)
            verdict(f"{ours} against {fastest}", rate[ours] / rate[fastest], target, "x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", nargs="+", default=KINDS, help="camera, web, phone, or a folder of your own")
    parser.add_argument("--count", nargs="+", type=int, default=[20, 1000])
    parser.add_argument("--only", nargs="+", choices=[*OURS, *PEERS], default=[*OURS, *PEERS])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--avx2", action="store_true", help="cap every contender's instruction set")
    parser.add_argument("--out", type=Path, help="a JSON file to add the results to")
    options = parser.parse_args()

    os.environ |= NO_CALLS_HOME | (AVX2 if options.avx2 else {})
    os.environ["PHOTORAY_ENCODER"] = str(checkpoint_folder(with_text=True))
    os.environ |= {"PEER_FLOATS": choose_runtime(device="cpu").floats, "PEER_CACHE": str(SCRATCH / "openvino")}
    print(machine())
    for name in {"photoray", "openvino-loop"} & {name.removesuffix("-ray") for name in options.only}:
        run_once(name, corpus(options.corpus[0], 2))  # fills the compiled-model caches
    for kind in options.corpus:
        for count in options.count:
            title = f"{kind}, {count} photos{', AVX2' if options.avx2 else ''}"
            # Ray's and Daft's own image readers cannot open HEIC.
            names = [name for name in options.only if not (kind == "phone" and name in ("ray-stock", "daft-stock"))]
            print(f"\n{title}")
            rows = compare(kind, count, names, options.rounds)
            report(kind, rows, options.avx2)
            if options.out:
                earlier = json.loads(options.out.read_text()) if options.out.exists() else {}
                options.out.write_text(json.dumps(earlier | {"machine": machine(), title: rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
