"""How well `ask` understands everyday questions. It needs no photos."""

import argparse
import random
from collections import Counter
from pathlib import Path

import yaml

from photoray.catalog.asking.measured import understanding_for
from photoray.models.questions.understanding import Declined, Understanding
from photoray.stages import presets
from photoray.stages.config import Config

QUESTIONS = Path(__file__).with_name("everyday_questions.yaml")
Labelled = tuple[str, str, str | None]  # a question, its topics, and a finding that should make the answer "yes"


def read_questions(file: Path) -> list[Labelled]:
    listed = yaml.safe_load(file.read_text(encoding="utf-8"))
    return [(question, topics, finding) for topics in listed for question, finding in listed[topics].items()]


def halves(questions: list[Labelled]) -> dict[str, list[Labelled]]:
    shuffled = random.Random(0).sample(questions, len(questions))
    return {"tuning": shuffled[::2], "unseen": shuffled[1::2]}


def outcome(understand: Understanding, text: str, topics: str, finding: str | None) -> str:
    try:
        question = understand(text)
    except Declined:
        question = None
    if question is None or (question.is_yes_or_no and not question.claim):
        return "right" if topics == "declined" else "wrongly declined"
    if question.topic not in topics.split("|"):
        return "off topic"
    if finding is None or question.claim is None:
        return "right" if finding is None and question.claim is None else "wrong form"
    if question.topic == "presence":
        finding = "true" if any(finding in mention.classes for mention in question.mentions) else "false"
    return "right" if question.claim.holds([finding]) else "wrong form"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=["tuning", "unseen"], help="by default all the questions")
    parser.add_argument("--file", type=Path, default=QUESTIONS)
    parser.add_argument("--failures", action="store_true", help="list them; this spoils an unseen set")
    options = parser.parse_args()
    questions = read_questions(options.file)
    questions = halves(questions)[options.half] if options.half else questions
    understand = understanding_for(presets.asking(Config()))
    outcomes = [outcome(understand, *labelled) for labelled in questions]
    for name, count in Counter(outcomes).most_common():
        print(f"{name}: {count} of {len(questions)} ({count / len(questions):.1%})")
    for (text, topics, _), name in zip(questions, outcomes, strict=True):
        if options.failures and name != "right":
            print(f"{name}: {text} ({topics})")


if __name__ == "__main__":
    main()
