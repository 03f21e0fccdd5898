"""Published models: from a folder, or from Hugging Face through its cache."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import PhotorayError

DETECTOR = "facebook/detr-resnet-50"
QUESTION_READER = "sentence-transformers/all-MiniLM-L12-v2"
QUESTION_WRITER = "google/flan-t5-base"
SENTIMENT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DEFAULTS = (DETECTOR, QUESTION_READER, QUESTION_WRITER, SENTIMENT)
_FILES = ["*.json", "*.txt", "*.model", "*.safetensors"]  # never a pickle


def hub_folder(name: str, needs: Sequence[str] = ("config.json", "*.safetensors")) -> Path:
    """`name` is a folder or a repository. One that is already in the cache is used without asking the hub."""

    def lacking(folder: Path) -> list[str]:
        return [pattern for pattern in needs if not any(folder.glob(pattern))]

    folder = Path(name).expanduser()
    if not folder.is_dir():
        from huggingface_hub import snapshot_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(name, needs[0])
            folder = Path(cached).parent if isinstance(cached, str) else folder
            if lacking(folder):
                folder = Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns="*/*"))
        except Exception as error:  # the hub's client raises from several unrelated families
            raise PhotorayError(
                f"{name} is not a folder, and cannot be downloaded from Hugging Face ({type(error).__name__}). "
                "Check the name and the connection."
            ) from error
    if absent := lacking(folder):
        raise PhotorayError(f"The model {name} has no {absent[0]}.")
    return folder
