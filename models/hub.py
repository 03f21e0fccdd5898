"""Published models: from a folder, or from Hugging Face through its cache."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import PhotorayError

DETECTOR = "facebook/detr-resnet-50"
QUESTION_READER = "sentence-transformers/all-MiniLM-L12-v2"
QUESTION_WRITER = "google/flan-t5-base"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DEFAULTS = (DETECTOR, QUESTION_READER, QUESTION_WRITER, SENTIMENT)
# A publisher's later commit must not change anybody's results. Other models are taken as they are at first use.
REVISIONS = {
    DETECTOR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    QUESTION_READER: "a50ef00143b4d5391434df20ae11632588ac25be",
    QUESTION_WRITER: "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
    SENTIMENT: "714eb0fa89d2f80546fda750413ed43d93601a13",
    "timm/inception_v3.tv_in1k": "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
    "timm/resnet18.a1_in1k": "491b427b45c94c7fb0e78b5474cc919aff584bbf",
}
_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.safetensors"]  # never a pickle
_LANDMARKS = "config.json", "open_clip_config.json"  # by which a model is found in the cache


def hub_folder(name: str, needs: Sequence[str] = ("config.json", "*.safetensors")) -> Path:
    """`name` is a folder or a repository. One that is already in the cache is used without asking the hub."""

    def lacking(folder: Path) -> list[str]:
        return [pattern for pattern in needs if not any(folder.glob(pattern))]

    folder = Path(name).expanduser()
    if not folder.is_dir():
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        revision = REVISIONS.get(name)
        try:
            cached = (try_to_load_from_cache(name, file, revision=revision) for file in (needs[0], *_LANDMARKS))
            folder = next((Path(path).parent for path in cached if isinstance(path, str)), folder)
            if lacking(folder):
                folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES, ignore_patterns="*/*"))
        except Exception as error:  # the hub's client raises from several unrelated families
            raise PhotorayError(
                f"{name} is not a folder, and cannot be downloaded from Hugging Face ({type(error).__name__}). "
                "Check the name and the connection."
            ) from error
    if absent := lacking(folder):
        raise PhotorayError(f"The model {name} has no {absent[0]}.")
    return folder
