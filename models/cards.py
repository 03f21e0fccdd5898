"""What `model.json` says about each kind of model."""

from dataclasses import dataclass, field
from typing import Any, Literal

from .encoder.checkpoint import REPOSITORY, SIDE

Design = Literal["saliency", "two-stream", "omori", "nima"]
VqaDesign = Literal["lxmert", "visualbert", "uniter"]
Sizes = tuple[tuple[int, int], ...]
Channels = tuple[float, float, float]


@dataclass(frozen=True, kw_only=True)
class Card:
    kind: Any
    encoder: str | None = REPOSITORY  # the one whose vectors or tokens it was trained on
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def stage(self) -> str:
        """The stage that this model serves."""
        return self.kind

    @property
    def sizes(self) -> Sizes:
        """Every width and height of pixels that it takes, the square first."""
        return ((SIDE, SIDE),)


@dataclass(frozen=True, kw_only=True)
class EncoderCard(Card):
    """The saliency decoder and the int8 calibration that go with the encoder's published weights."""

    kind: Literal["saliency"] = "saliency"

    @property
    def stage(self) -> str:
        return "encoder"


@dataclass(frozen=True)
class OwnEmbedding:
    """The user's stage whose vectors a head was trained on."""

    fingerprint: str
    stage: str | None = None  # as `--stage` takes it, if it needs no code


@dataclass(frozen=True, kw_only=True)
class HeadCard(Card):
    kind: Literal["aesthetics", "quality"]
    inputs: tuple[str, ...]  # the stored vectors that it reads, in order
    scale: tuple[float, float] | None = None  # of the original ratings; outputs are always 1–10
    embedding: OwnEmbedding | None = None


@dataclass(frozen=True)
class LabelClass:
    name: str
    threshold: float
    prompts: int  # how many rows of the prompt embeddings are this class's


@dataclass(frozen=True, kw_only=True)
class LabelSetCard(Card):
    kind: Literal["labels"] = "labels"
    inputs: tuple[str, ...]
    column: str
    classes: tuple[LabelClass, ...]

    @property
    def stage(self) -> str:
        return self.column


@dataclass(frozen=True)
class Network:
    """A whole network and its preprocessing: squash to `side` pixels, then normalise each channel."""

    design: Design
    backbone: str
    side: int
    mean: Channels
    std: Channels
    spread: bool = True  # False if it was taught only means
    levels: int = 0  # how many different votes NIMA tells apart


@dataclass(frozen=True, kw_only=True)
class NetworkCard(Card):
    kind: Literal["network"] = "network"
    encoder: str | None = None
    network: Network
    scale: tuple[float, float] | None = None

    @property
    def stage(self) -> str:
        return "saliency" if self.network.design == "saliency" else "aesthetics"

    @property
    def sizes(self) -> Sizes:
        return ((self.network.side, self.network.side),)


@dataclass(frozen=True)
class Pretrained:
    """A transformers model that stays where it is, and its preprocessing."""

    name: str  # a repository or a folder
    digest: str
    side: int
    stretch: float  # how much longer than `side` an oblong photo's long side is made
    mean: Channels
    std: Channels
    labels: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class PretrainedCard(Card):
    kind: Literal["detector", "depth"]
    encoder: str | None = None
    pretrained: Pretrained

    @property
    def stage(self) -> str:
        return "objects" if self.kind == "detector" else "depth"

    @property
    def sizes(self) -> Sizes:
        side, stretch = self.pretrained.side, self.pretrained.stretch
        long = round(side * stretch / 32) * 32
        return ((side, side),) if stretch == 1 else ((side, side), (long, side), (side, long))


@dataclass(frozen=True)
class Answering:
    """A network that answers questions."""

    design: VqaDesign
    config: dict[str, Any]  # of its transformers backbone
    reader: str  # the frozen sentence model
    reader_width: int
    sees_labels: bool
    topics: tuple[str, ...]
    answers: dict[str, str]  # the words for each `TOPIC/CLASS`, in the order of the logits


@dataclass(frozen=True, kw_only=True)
class AnswererCard(Card):
    kind: Literal["answerer"] = "answerer"
    answering: Answering


CARDS: dict[str, type[Card]] = {
    "saliency": EncoderCard,
    "aesthetics": HeadCard,
    "quality": HeadCard,
    "labels": LabelSetCard,
    "network": NetworkCard,
    "detector": PretrainedCard,
    "depth": PretrainedCard,
    "answerer": AnswererCard,
}
