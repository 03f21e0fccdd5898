import json

import pyarrow as pa
import pytest

from photoray.pipelines.questions.files import PHOTO, QUESTION, QuestionSet


def vqa_accuracy(answer, annotation):
    """The official metric: min(matching votes / 3, 1), averaged over the ten ways to leave one vote out."""
    votes = annotation["answers"]
    subsets = [[other for other in votes if other != vote] for vote in votes]
    return sum(min(sum(one["answer"] == answer for one in subset) / 3, 1) for subset in subsets) / len(votes)


@pytest.mark.parametrize("confidences", [[1.0], [0.9, 0.1], [0.2, 0.5, 0.3], [0.1] * 10])
def test_the_official_metric_gives_full_marks_to_the_right_answer_alone(tmp_path, confidences):
    candidates = [{"answer": f"answer {place}", "confidence": value} for place, value in enumerate(confidences)]
    row = {"image_id": 1, "split": "test", "topic": "light", "answer": "answer 0", "answers": candidates}
    questions = pa.Table.from_pylist([row, row], QUESTION).append_column("question_id", [[1, 2]])
    QuestionSet(PHOTO.empty_table(), questions, {}).write(str(tmp_path))
    annotation, _ = json.loads((tmp_path / "vqa/test_annotations.json").read_text())["annotations"]
    assert len(annotation["answers"]) == 10
    assert vqa_accuracy("answer 0", annotation) == 1
    assert all(vqa_accuracy(f"answer {place}", annotation) == 0 for place in range(1, 11))
    assert annotation["candidates"] == candidates
