"""Questions from people's comments: generated for a phrase, filtered by topic, and open to review."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

from ...archive.sheets import PHOTO_COLUMNS, TRUTHS, read_sheet
from ...archive.storage import canonical
from ...archive.threads import batched
from ...errors import PhotorayError
from ...models.hub import SENTIMENT, hub_folder

REVIEW_COLUMNS = ["photo", "sentence", "question", "answer", "relevance", "keep"]
DEFAULT_THRESHOLD = 0.3
_PHOTO_COLUMNS = (*PHOTO_COLUMNS, "id")
_FEWEST_APPROVED, _TOPICS, _LONGEST_SENTENCE = 10, 20, 300
_CRAFT = re.compile(
    r"\b(compos|crop|fram|angle|perspective|line|curve|symmetr|third|cent(er|re)|background|foreground|colou?r|tone|"
    r"satur|contrast|light|shadow|expos|bright|dark|highlight|focus|sharp|blur|depth|dof|bokeh|detail|textur|mood)"
)
_OPINION_WORDS = "like love think really just bit little maybe makes make imo"
_FILLERS = ENGLISH_STOP_WORDS | set(_OPINION_WORDS.split())


@dataclass(frozen=True)
class Pair:
    photo: str
    sentence: str
    question: str
    answer: str
    relevance: float = 0
    approved: bool | None = None

    def cells(self) -> tuple[str, ...]:
        verdict = {None: "", True: "yes", False: "no"}[self.approved]
        return self.photo, self.sentence, self.question, self.answer, f"{self.relevance:.3f}", verdict


def read_comments(file: str) -> list[tuple[str, str]]:
    """Each comment's photo and text."""
    sheet = read_sheet(canonical(file), _PHOTO_COLUMNS)
    photo, text = sheet.require(*_PHOTO_COLUMNS), sheet.require("comment", "comments", "critique", "text", "caption")
    return [(cells[photo], cells[text]) for _, cells in sheet.rows if cells[text]]


def read_review(file: str) -> list[Pair]:
    sheet, pairs = read_sheet(canonical(file), _PHOTO_COLUMNS), []
    places, keep = [sheet.require(name) for name in REVIEW_COLUMNS[:4]], sheet.require("keep")
    for line, cells in sheet.rows:
        if cells[keep] and cells[keep].lower() not in TRUTHS:
            raise PhotorayError(f"{sheet.uri}, line {line}: 'keep' must be yes, no or empty, not {cells[keep]!r}.")
        photo, sentence, question, answer = (re.sub(r"^'(?=\s*[=+\-@])", "", cells[place]) for place in places)
        if not (question and answer):
            raise PhotorayError(
                f"{sheet.uri}, line {line}, lacks a question or an answer. Write 'no' under keep instead."
            )
        pairs.append(Pair(photo, sentence, question, answer, approved=TRUTHS.get(cells[keep].lower())))
    return pairs


def choose_phrase(comment: str) -> tuple[str, str] | None:
    """A sentence, and the run of two to four content words in it that says most about the craft."""
    candidates = []
    for sentence in re.findall(r"[^.!?]+", comment):
        marked = re.sub(
            r"[\w']+", lambda word: "|" if word[0].lower() in _FILLERS or "'" in word[0] else word[0], sentence
        )
        runs = [run.lower().split() for run in re.findall(r"[A-Za-z][A-Za-z -]*", marked)]
        if len(sentence.split()) > 4 and len(sentence) <= _LONGEST_SENTENCE:
            candidates += [(sentence.strip(), " ".join(run)) for run in runs if 2 <= len(run) <= 4]
    return max(candidates, key=lambda pair: (bool(_CRAFT.search(pair[1])), bool(_CRAFT.search(pair[0]))), default=None)


class CommentModels:
    """Writes a question for each comment, and judges its sentiment. It is what Ray Data's actors run."""

    def __init__(self, writer: str | None) -> None:
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, logging, pipeline

        logging.disable_progress_bar()
        self._judge = pipeline("text-classification", str(hub_folder(SENTIMENT)), device="cpu")
        folder = hub_folder(writer) if writer else None
        self._writer = folder and (AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder))

    def __call__(self, comments: Sequence[tuple[str, str]]) -> tuple[list[float], list[Pair]]:
        verdicts = self._judge([text for _, text in comments], truncation=True, max_length=128, batch_size=8)
        praise = [one["score"] if one["label"] == "POSITIVE" else 1 - one["score"] for one in verdicts]
        phrases = [(photo, *found) for photo, text in comments if self._writer and (found := choose_phrase(text))]
        return praise, [
            pair for batch in batched(sorted(phrases, key=lambda p: len(p[1])), 16) for pair in self._write(batch)
        ]

    def _write(self, phrases: list[tuple[str, str, str]]) -> list[Pair]:
        assert self._writer
        tokeniser, model = self._writer
        prompts = [
            f'Comment on a photo: {sentence}.\nWrite a question about the photo whose answer is "{answer}".'
            for _, sentence, answer in phrases
        ]
        written = model.generate(**tokeniser(prompts, padding=True, return_tensors="pt"), max_new_tokens=24)
        questions = tokeniser.batch_decode(written, skip_special_tokens=True)
        return [
            Pair(photo, text, question, answer)
            for (photo, text, answer), question in zip(phrases, questions, strict=True)
        ]


def with_relevance(pairs: Sequence[Pair], comments: Sequence[str]) -> list[Pair]:
    """Each pair's share, under an LDA model of the comments, in the third of topics richest in words of craft."""
    counter = CountVectorizer(stop_words=sorted(_FILLERS), min_df=1 + (len(comments) > 200), max_features=5000)
    if not pairs:
        return []
    model = LatentDirichletAllocation(_TOPICS, random_state=0).fit(counter.fit_transform(comments[:50_000]))
    is_craft = np.array([bool(_CRAFT.match(word)) for word in counter.get_feature_names_out()])
    richness = model.components_[:, is_craft].sum(1) / model.components_.sum(1)
    mixtures = model.transform(counter.transform([f"{pair.question} {pair.answer}" for pair in pairs]))
    relevance = mixtures[:, richness.argsort()[-(_TOPICS // 3) :]].sum(1)
    return [replace(pair, relevance=float(value)) for pair, value in zip(pairs, relevance, strict=True)]


def relevance_threshold(pairs: Sequence[Pair]) -> float:
    """One that nine in ten approved pairs pass."""
    approved = [pair.relevance for pair in pairs if pair.approved]
    return float(np.quantile(approved, 0.1)) if len(approved) >= _FEWEST_APPROVED else DEFAULT_THRESHOLD


def why_dropped(pair: Pair, threshold: float) -> str | None:
    if pair.approved is not None:
        return None if pair.approved else "rejected in review"
    if not re.fullmatch(r"(what|which|how|where|why)\b.*\?", pair.question.lower()):
        return "not an open question"
    if pair.answer in pair.question.lower():
        return "the question holds its answer"
    return "not about aesthetics" if pair.relevance < threshold else None
