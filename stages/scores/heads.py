"""Scores and label sets from stored vectors."""

from ...models import heads
from ...models.detail import flaws
from ...models.labels.odds import Odds
from ...models.model import Model
from ..builtin import BuiltIn, Label, rounded
from ..columns import Batch, number
from ..stage import Values

AESTHETIC = number("aesthetic", "Predicted mean appeal, 1–10")
SPREAD = number("aesthetic_sd", "Predicted spread of people's ratings; null for a model taught only means")
QUALITY = number("quality", "Predicted technical quality, 1–10")


class _ScoreHead(BuiltIn):
    def __init__(self, model: Model) -> None:
        self.model, self.version, self.inputs = model, model.fingerprint, model.card.inputs


class Aesthetics(_ScoreHead):
    columns = AESTHETIC, SPREAD

    def __call__(self, batch: Batch) -> Values:
        mean, spread = heads.mean_and_spread(self.model, batch)
        return rounded({AESTHETIC.name: mean, SPREAD.name: spread})


class Quality(_ScoreHead):
    columns = (QUALITY,)

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        # A head that people trained on their own ratings reads only the vectors.
        self.costs = model.weights.get(heads.FLAW_COSTS)
        if self.costs is not None:
            self.inputs = (*self.inputs, flaws.COLUMN)

    def __call__(self, batch: Batch) -> Values:
        deduction = 0 if self.costs is None else heads.flaw_deduction(self.costs, batch[flaws.COLUMN])
        return rounded({QUALITY.name: heads.mean_and_spread(self.model, batch, deduction)[0]})


class LabelSet(Label):
    """Zero-shot: the class whose prompts lie nearest to the photo's embedding."""

    inputs = ("embedding",)

    def __init__(self, name: str, model: Model) -> None:
        self.name, self.model, self.version = name, model, model.fingerprint
        super().__init__([label.name for label in model.card.classes])

    def odds(self, batch: Batch) -> Odds:
        return heads.classify(self.model, batch["embedding"])
