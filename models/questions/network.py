"""The three answering designs. Each reads a question's words beside a photo's tokens, and scores every answer."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModel, BertModel, LxmertModel, VisualBertModel, logging

from ...errors import UsageError
from ..cards import Answering
from ..encoder.checkpoint import WIDTH
from ..hub import hub_folder
from .inputs import NAMED_REGION, REGION

# UNITER is BERT with regions among its inputs, and transformers has no class of its own for it.
_BACKBONES: dict[str, Any] = {"lxmert": LxmertModel, "visualbert": VisualBertModel, "uniter": BertModel}


def new_config(design: str, width: int, layers: int) -> dict[str, Any]:
    """Without word embeddings, since the reader supplies the words."""
    if width % 32:
        raise UsageError(f"The width must be a multiple of 32, not {width}.")
    config = {"hidden_size": width, "intermediate_size": 2 * width, "num_attention_heads": width // 32, "vocab_size": 3}
    config |= {"max_position_embeddings": 64, "attention_probs_dropout_prob": 0.0}
    if design == "lxmert":
        alone = max(1, layers // 2)
        return config | {
            "l_layers": alone,
            "r_layers": alone,
            "x_layers": max(1, layers - alone),
            "visual_feat_dim": width,
        }
    return config | {"num_hidden_layers": layers, "visual_embedding_dim": width}


def pretrained_backbone(design: str, name: str, reader: str) -> Any:
    kind, folder = _BACKBONES[design], hub_folder(name)
    config = AutoConfig.from_pretrained(folder)
    if not isinstance(config, kind.config_class):
        raise UsageError(f"{name} is a {config.model_type} model, and {design} needs a {kind.config_class.model_type}.")
    if config.vocab_size != AutoConfig.from_pretrained(hub_folder(reader)).vocab_size:
        raise UsageError(f"{name} does not use uncased BERT's vocabulary, which questions are split into.")
    return kind.from_pretrained(folder, use_safetensors=True)


class Reader(nn.Module):
    """A frozen sentence model. Its knowledge of English lets a small answerer follow wordings that it never saw."""

    def __init__(self, name: str) -> None:
        super().__init__()
        logging.disable_progress_bar()
        self.model = AutoModel.from_pretrained(hub_folder(name), use_safetensors=True).eval().requires_grad_(False)

    def forward(self, ids: Tensor) -> Tensor:
        return self.model(ids, attention_mask=(ids != 0).long()).last_hidden_state


class Answerer(nn.Module):
    def __init__(self, spec: Answering) -> None:
        super().__init__()
        kind = _BACKBONES[spec.design]
        config = kind.config_class(**spec.config)
        self.design, self.sees_labels, self.own_words = spec.design, spec.sees_labels, config.vocab_size > 3
        self.backbone, width = kind(config), config.hidden_size
        visual = {"lxmert": "visual_feat_dim", "visualbert": "visual_embedding_dim", "uniter": "hidden_size"}
        visual_width = getattr(config, visual[spec.design])
        self.centres = nn.Buffer(torch.zeros(NAMED_REGION + 1, WIDTH))  # the mean token in each role
        self.words = nn.Linear(spec.reader_width, width)
        self.tokens = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(0.2), nn.Linear(WIDTH, visual_width))
        self.roles = nn.Embedding(NAMED_REGION + 1, visual_width)
        self.geometry = nn.Linear(7, width)
        self.answers = nn.Linear(4 * width, len(spec.answers))
        self.trust = nn.Linear(4 * width, 1)  # in the label stages' evidence
        self.topics = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(2 * spec.reader_width, 256), nn.GELU(), nn.Linear(256, len(spec.topics) + 1)
        )

    def _fuse(self, words: Tensor, said: Tensor, tokens: Tensor, boxes: Tensor, seen: Tensor) -> Tensor:
        """The backbone's last states: the words', and then the picture's."""
        if self.design == "uniter":
            sides = boxes[..., 2:] - boxes[..., :2]
            regions = tokens + self.geometry(torch.cat([boxes, sides, sides.prod(-1, keepdim=True)], -1))
            is_region = torch.cat([torch.zeros_like(said), torch.ones_like(seen)], 1)
            return self.backbone(
                inputs_embeds=torch.cat([words, regions.to(words.dtype)], 1),
                attention_mask=torch.cat([said, seen], 1),
                token_type_ids=is_region,
                position_ids=torch.arange(is_region.shape[1], device=words.device) * (1 - is_region),
            ).last_hidden_state
        both = {"inputs_embeds": words, "attention_mask": said, "visual_attention_mask": seen}
        if self.design == "lxmert":
            states = self.backbone(**both, visual_feats=tokens, visual_pos=boxes)
            return torch.cat([states.language_output, states.vision_output], 1)
        return self.backbone(**both, visual_embeds=tokens).last_hidden_state

    def forward(
        self, ids: Tensor, read: Tensor, tokens: Tensor, boxes: Tensor, roles: Tensor, evidence: Tensor
    ) -> dict[str, Tensor]:
        """`read` is the reader's view of `ids`. Gives logits of the answers, and of the topics and then of none."""
        said = (ids != 0).long()
        words = self.backbone.get_input_embeddings()(ids) if self.own_words else self.words(read)
        centred = (tokens - self.centres[roles.clamp(max=REGION)]) * (roles > 0)[..., None]
        states = self._fuse(words, said, self.tokens(centred) + 0.2 * self.roles(roles), boxes, (roles > 0).long())
        # From the first word alone, a model trained on a few thousand questions learns to ignore the picture.
        picture, named = states[:, -roles.shape[1] :], (roles == NAMED_REGION)[..., None]
        fused = torch.cat(
            [states[:, 0], picture[:, 0], picture[:, 1 : REGION - 1].mean(1), (picture * named).sum(1)], 1
        )
        answers = self.answers(fused)
        if self.sees_labels:
            # The evidence leads, so that a class too rare to learn from the tokens is still answered.
            answers = 0.1 * answers + (1 + 0.1 * self.trust(fused)) * (evidence + 0.002).log()
        present = said[..., None]
        sentence = [(read * present).sum(1) / present.sum(1), (read + (present - 1) * 9).amax(1)]
        topics = self.topics(torch.cat([functional.layer_norm(part, part.shape[1:]) for part in sentence], 1))
        return {"answers": answers, "topics": topics}


class ReadingAnswerer(nn.Module):
    def __init__(self, spec: Answering, state: dict[str, Tensor]) -> None:
        super().__init__()
        self.reader, self.answerer = Reader(spec.reader), Answerer(spec)
        self.answerer.load_state_dict(state)

    def forward(self, ids: Tensor, tokens: Tensor, boxes: Tensor, roles: Tensor, evidence: Tensor) -> dict[str, Tensor]:
        return self.answerer(ids, self.reader(ids), tokens, boxes, roles, evidence)
