import json

import numpy as np
import pytest

from photoray import PhotorayError
from photoray.models.hub import hub_folder
from pictures import picture, sample
from running import run

pytestmark = pytest.mark.slow
RESNET = "timm/resnet18.a1_in1k"


def test_a_timm_model_sees_what_its_own_transform_would_show_it():
    import timm
    import torch

    photos = [sample("chelsea"), sample("coffee"), sample("rocket").crop((200, 0, 440, 427))]
    rows = run(["thing=classifier:resnet18.a1_in1k", f"look=embedding:{RESNET}"], photos)
    model = timm.create_model(f"local-dir:{hub_folder(RESNET)}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    expected = torch.nn.functional.normalize(model(torch.stack(list(map(transform, photos))))).detach().numpy()
    assert "cat" in rows[0]["thing"] and rows[1]["thing"] == "espresso"
    assert (np.array([row["look"] for row in rows]) * expected).sum(1).min() > 0.99


def test_a_transformers_classifier_has_a_column_for_each_of_a_few_classes(tmp_path):
    import torch
    import transformers

    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    config = transformers.ViTConfig(**size, image_size=32, id2label={0: "Safe", 1: "Not safe!"}, initializer_range=0.2)
    torch.manual_seed(0)
    model = transformers.ViTForImageClassification(config).eval()
    model.save_pretrained(tmp_path)
    inputs = {"size": {"height": 32, "width": 32}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(inputs))
    photo = picture(0).resize((32, 32))
    expected = model(torch.tensor(np.array(photo)).permute(2, 0, 1)[None] / 127.5 - 1).logits.softmax(1)[0].tolist()

    stages = [f"gate=classifier:{tmp_path}", f"look=embedding:{tmp_path}"]
    first, second = run(stages, [photo])[0], run(stages, [picture(1), photo])[1]
    assert [first["gate_safe"], first["gate_not_safe"]] == pytest.approx(expected, abs=1e-4)
    assert first["gate"] == config.id2label[np.argmax(expected)] and len(first["look"]) == 32
    assert first == second  # so neither the batch nor a randomly filled pooler counts

    model.vit.save_pretrained(tmp_path)
    with pytest.raises(PhotorayError, match="has no weights for classifier"):
        run(stages[:1], [photo])


def test_an_open_clip_model_embeds_but_has_no_classes(tmp_path):
    import open_clip
    from safetensors.torch import save_file

    sizes = {"width": 64, "layers": 1}
    config = {
        "embed_dim": 24,
        "vision_cfg": sizes | {"image_size": 32},
        "text_cfg": sizes | {"heads": 1, "vocab_size": 8},
    }
    save_file(open_clip.CLIP(**config).state_dict(), tmp_path / "open_clip_model.safetensors")
    (tmp_path / "open_clip_config.json").write_text(json.dumps({"model_cfg": config}))
    (row,) = run([f"clip=embedding:{tmp_path}"], [picture(0)])
    assert len(row["clip"]) == 24 and np.linalg.norm(row["clip"]) == pytest.approx(1, abs=1e-2)
    with pytest.raises(PhotorayError, match="no classes of its own"):
        run([f"clip=classifier:{tmp_path}"], [picture(0)])
