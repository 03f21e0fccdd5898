import pytest

from photoray.models.encoder.checkpoint import REPOSITORY, REVISION, WEIGHTS_FILE, checkpoint_folder
from photoray.models.hub import DEFAULTS, REVISIONS, hub_folder


@pytest.mark.parametrize("name", [REPOSITORY, *DEFAULTS])
def test_a_default_model_stays_at_its_revision_when_the_publisher_moves_on(tmp_path, monkeypatch, name):
    pinned, newer = (REVISIONS | {REPOSITORY: REVISION})[name], "f" * 40
    home = tmp_path / f"models--{name.replace('/', '--')}"
    for revision in (pinned, newer):
        (home / "snapshots" / revision).mkdir(parents=True)
        for file in ("config.json", WEIGHTS_FILE):
            (home / "snapshots" / revision / file).touch()
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(newer)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.delenv("PHOTORAY_ENCODER", raising=False)
    assert (checkpoint_folder() if name == REPOSITORY else hub_folder(name)).name == pinned
