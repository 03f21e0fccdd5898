"""What a question gets back, and how a measurement becomes that."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ...models.questions.claims import Claim

MODEL, PERSON = "model", "person"
_RUNNERS_UP = 3


@dataclass(frozen=True)
class Candidate:
    answer: str
    confidence: float


@dataclass(frozen=True)
class Answer:
    answer: str | None  # None when the question is declined
    confidence: float | None = None
    runners_up: list[Candidate] = field(default_factory=list)
    reason: str | None = None  # why it was declined
    source: str | None = None  # "model" for photoray's own, "person" for a correction, or "vlm:" and a model's name

    @classmethod
    def best_of(cls, best: Candidate, others: list[Candidate], source: str = MODEL) -> "Answer":
        ranked = sorted(others, key=lambda other: -other.confidence)[:_RUNNERS_UP]
        return cls(best.answer, round(best.confidence, 4), ranked, source=source)


@dataclass(frozen=True)
class Reading:
    """What the measurements say on one topic."""

    text: str
    confidence: float
    found: frozenset[str] = frozenset()  # the findings that hold
    probabilities: Mapping[str, float] = field(default_factory=dict)  # of each finding; 1 or 0 where absent
    is_exclusive: bool = True  # whether only one finding can hold, as for a label's classes
    others: list[Candidate] = field(default_factory=list)
    source: str = MODEL

    def answer(self) -> Answer:
        return Answer.best_of(Candidate(self.text, self.confidence), self.others, self.source)

    def yes_or_no(self, claim: Claim) -> Answer:
        each = [self.probabilities.get(name, float(name in self.found)) for name in claim.findings]
        some_holds = min(1.0, sum(each)) if self.is_exclusive else max(each, default=0.0)
        confidence = 1 - some_holds if claim.findings.isdisjoint(self.found) else some_holds
        word, opposite = ("yes", "no") if claim.holds(self.found) else ("no", "yes")
        others = [] if self.source == PERSON else [Candidate(opposite, round(1 - confidence, 4))]
        return Answer.best_of(Candidate(f"{word}, {self.text}", confidence), others, self.source)
