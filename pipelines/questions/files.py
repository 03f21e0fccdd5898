"""A question set's folder: Parquet for photoray, and VQA v2's JSON for everyone else."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...archive.storage import canonical, store_for
from ...errors import PhotoError, PhotorayError
from ...stages.labels.objects import OBJECTS

SPLITS = ("train", "validation", "test")
REPORT_FILE = "report.json"
_VQA_VOTES = 10
QUESTION = pa.schema(
    {
        "image_id": pa.int64(),
        "split": pa.string(),
        "topic": pa.string(),
        "category": pa.string(),
        "object": pa.int64(),  # which of the photo's objects it names; null if it is about the whole picture
        "question": pa.string(),
        "unseen_question": pa.string(),  # in the test split, the same question in a wording that no other split has
        "label": pa.string(),
        "answer": pa.string(),
        "answers": pa.list_(pa.struct({"label": pa.string(), "answer": pa.string(), "confidence": pa.float64()})),
        "dropped": pa.string(),  # why; such rows are counted, and not written
    }
)
PHOTO = pa.schema(
    {
        "image_id": pa.int64(),
        "uri": pa.string(),
        "content_hash": pa.string(),
        "file_size": pa.int64(),
        "split": pa.string(),
        "objects": OBJECTS.type,
        "evidence": pa.map_(pa.string(), pa.float64()),
    }
)


@dataclass(frozen=True)
class QuestionSet:
    photos: pa.Table
    questions: pa.Table
    report: dict[str, Any]

    def split(self, name: str) -> pa.Table:
        return self.questions.filter(pc.field("split") == name)

    def write(self, folder: str) -> None:
        """The report comes last: a folder that has one is complete."""
        store = store_for(folder)
        store.delete(f"{folder}/{REPORT_FILE}")
        for name, rows in (("photos", self.photos), ("questions", self.questions)):
            with store.drafting(f"{folder}/{name}.parquet") as path:
                pq.write_table(rows, path)
        for split in SPLITS:
            for kind, entry in (("questions", _vqa_question), ("annotations", _vqa_annotation)):
                rows = (row for batch in self.split(split).to_batches(4096) for row in batch.to_pylist())
                with store.drafting(f"{folder}/vqa/{split}_{kind}.json") as path:
                    _write_vqa_file(path, split, kind, map(entry, rows))
        store.write(f"{folder}/{REPORT_FILE}", json.dumps(self.report, indent=2).encode())

    @classmethod
    def read(cls, location: str) -> "QuestionSet":
        folder = canonical(location)
        try:
            report = json.loads(store_for(folder).read(f"{folder}/{REPORT_FILE}"))
            files = (store_for(folder).read(f"{folder}/{name}.parquet") for name in ("photos", "questions"))
            photos, questions = (pq.read_table(pa.BufferReader(data)) for data in files)
        except (PhotoError, ValueError) as error:
            raise PhotorayError(f"{folder} is not a question set. Give the --out of `photoray dataset`.") from error
        return cls(photos, questions, report)


def _write_vqa_file(path: Path, split: str, kind: str, entries: Iterable[dict[str, Any]]) -> None:
    """The entries are streamed, since there may be millions."""
    header = {
        "info": {"description": "Model-labelled, by photoray"},
        "license": {},
        "data_type": "photoray",
        "task_type": "Open-Ended",
        "data_subtype": split,
    }
    with path.open("w") as file:
        file.write(json.dumps(header).removesuffix("}") + f', "{kind}": [')
        for index, entry in enumerate(entries):
            file.write((",\n" if index else "\n") + json.dumps(entry))
        file.write("\n]}\n")


def _vqa_question(row: dict[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in ("image_id", "question", "question_id")}


def _vqa_annotation(row: dict[str, Any]) -> dict[str, Any]:
    """VQA's metric counts votes among ten answers, so all go to the right one. The rivals are under `candidates`."""
    votes = [
        {"answer_id": number, "answer": row["answer"], "answer_confidence": "yes"}
        for number in range(1, _VQA_VOTES + 1)
    ]
    return {
        "question_id": row["question_id"],
        "image_id": row["image_id"],
        "question_type": row["topic"],
        "answer_type": "other",
        "multiple_choice_answer": row["answer"],
        "answers": votes,
        "candidates": [{"answer": one["answer"], "confidence": one["confidence"]} for one in row["answers"]],
    }
