import numpy as np
import pytest

from photoray.models.encoder.checkpoint import checkpoint_folder
from photoray.models.encoder.text import embed_texts
from photoray.models.encoder.tokens import tokenize

TEXTS = [
    "A foggy harbour, at dawn!",
    "snake_case &amp; “quotes” <eos>",
    "Größenwahn über'm Donaudampfschifffahrtsgesellschaftskapitän",
    "夕暮れの海と富士山",
    "قطة تنام على الأريكة",
    "🦄 𓀀 \t\n 1990",
    "a very long caption " * 100,
]


@pytest.mark.slow
def test_tokens_and_vectors_are_those_of_open_clip():
    import open_clip
    import torch

    name = f"local-dir:{checkpoint_folder(with_text=True)}"
    tokens = open_clip.get_tokenizer(name)(TEXTS)
    assert [tokenize(text) for text in TEXTS] == tokens.tolist()
    with torch.inference_mode():
        expected = open_clip.create_model(name).eval().encode_text(tokens, normalize=True)
    np.testing.assert_allclose(embed_texts(TEXTS), expected, atol=1e-4)
    assert (embed_texts(TEXTS, exact=False) * expected.numpy()).sum(1).min() > 0.9995
