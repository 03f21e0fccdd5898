"""Small transformers models with random weights."""

import json


def tiny_model(folder, task):
    """A detector or a depth model of a few thousand weights. The detector is sure that it sees a kite."""
    import torch
    import transformers

    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 32}
    if task == "detector":
        config = transformers.YolosConfig(
            **size, image_size=[64, 64], num_detection_tokens=2, id2label={0: "kite", 1: "pear"}
        )
        model = transformers.YolosForObjectDetection(config)
        model.class_labels_classifier.layers[-1].bias.data[0] = 9
    else:
        necks = {"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8, "backbone_out_indices": [0, 1, 2, 3]}
        model = transformers.DPTForDepthEstimation(
            transformers.DPTConfig(**size, **necks, image_size=64, initializer_range=0.2)
        )
        model.head.head[-2].bias.data[:] = 50
    model.save_pretrained(folder)
    inputs = {"size": {"height": 64, "width": 64}, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(inputs))
    return folder
