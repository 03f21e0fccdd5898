"""`photoray label` against the same models, one after another, in plain torch: detector mAP and speed on COCO."""

import argparse
import contextlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from corpora import DATA
from measure import NO_CALLS_HOME, machine, photoray, timed, verdict
from PIL import Image

from photoray.models.hub import DETECTOR, hub_folder

PHOTOS, ANNOTATIONS = DATA / "coco/images", DATA / "coco/instances.json"
Detections = dict[str, list[dict[str, Any]]]  # by file name


def plain(out: str) -> None:
    """The encoder, the detector and the OCR as their guides show, with none of photoray's rules and no table."""
    import torch
    from peers import Stock
    from rapidocr import EngineType, RapidOCR
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    encoder, folder, found = Stock(), hub_folder(DETECTOR), {}
    processor, detector = (
        AutoImageProcessor.from_pretrained(folder),
        AutoModelForObjectDetection.from_pretrained(folder),
    )
    ocr = RapidOCR(params={f"{part}.engine_type": EngineType.OPENVINO for part in ("Det", "Cls", "Rec")})
    for path in sorted(PHOTOS.iterdir()):
        image = Image.open(path).convert("RGB")
        encoder.embed([encoder.transform(image)])
        with torch.inference_mode():
            outputs = detector(**processor(image, return_tensors="pt"))
        boxes = processor.post_process_object_detection(outputs, 0, [image.size[::-1]])[0]
        found[path.name] = [
            {"name": detector.config.id2label[label], "confidence": score, "box": box}
            for label, score, box in zip(*(boxes[key].tolist() for key in ("labels", "scores", "boxes")), strict=True)
        ]
        ocr(image)
    Path(out).write_text(json.dumps(found))


def mean_average_precision(found: Detections, least_confidence: float) -> float:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(ANNOTATIONS)
        images = {image["file_name"]: image["id"] for image in truth.imgs.values()}
        classes = {category["name"]: category["id"] for category in truth.cats.values()}
        results = [
            {"image_id": images[file], "category_id": classes[one["name"]], "score": one["confidence"]}
            | {"bbox": [left, top, right - left, bottom - top]}
            for file, objects in found.items()
            for one in objects
            for left, top, right, bottom in [one["box"]]
            if one["name"] in classes and one["confidence"] >= least_confidence
        ]
        scoring = COCOeval(truth, truth.loadRes(results), "bbox")
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
    return 100 * scoring.stats[0]


def main() -> None:
    import lance

    from photoray.models.encoder.checkpoint import checkpoint_folder
    from photoray.models.labels.objects import KEPT

    os.environ |= NO_CALLS_HOME | {"PHOTORAY_ENCODER": str(checkpoint_folder(with_text=True))}
    print(machine())
    with tempfile.TemporaryDirectory() as scratch:
        timed(photoray("label", min(PHOTOS.iterdir()), "--table", f"{scratch}/warm"))
        ours = timed(photoray("label", PHOTOS, "--table", f"{scratch}/t"))
        theirs = timed([sys.executable, __file__, "--plain", f"{scratch}/plain.json"])
        rows = lance.dataset(f"{scratch}/t").to_table(["uri", "objects"]).to_pylist()
        own, reference = (
            {Path(r["uri"]).name: r["objects"] for r in rows},
            json.loads(Path(scratch, "plain.json").read_text()),
        )
    for name, usage in (("photoray label", ours), ("plain torch", theirs)):
        print(f"{name}: {len(own) / usage.seconds:.2f} photos/s, {usage.peak_mb:.0f} MB")
    verdict("photoray label against plain torch", theirs.seconds / ours.seconds, 2, "x")
    print(f"Plain mAP with boxes of any confidence: {mean_average_precision(reference, 0):.1f}")
    verdict(
        f"mAP above {KEPT}", mean_average_precision(own, KEPT), round(mean_average_precision(reference, KEPT) - 2, 1)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plain", help=argparse.SUPPRESS)
    out = parser.parse_args().plain
    plain(out) if out else main()
