import pytest
import torch

import toy_task
from photoray.errors import PhotorayError
from photoray.training.loop.checkpoint import Checkpoints
from photoray.training.loop.destination import Destination
from photoray.training.loop.fit import fit
from photoray.training.loop.runner import Runner
from toy_task import Line, examples, job


@pytest.fixture
def two_workers(local_ray):
    import ray

    ray.cloudpickle.register_pickle_by_value(toy_task)
    return Runner("local", workers=2, device="cpu")


def figures(state):
    return [value for epoch in state.history for name, value in epoch.items() if name != "examples_per_second"]


def test_training_stops_early_and_keeps_the_best_epoch():
    state = fit(job(validation=examples(50, slope=0.3), epochs=50, patience=3))
    losses = [epoch["validation_loss"] for epoch in state.history]
    assert len(losses) == state.best_epoch + 3 < 50
    torch.testing.assert_close(state.best, fit(job(epochs=state.best_epoch)).model)


@pytest.mark.parametrize("place", ["disk", "s3"])
def test_a_resumed_run_ends_like_an_undisturbed_one(place, tmp_path, request):
    def die_after_four(state):
        if len(state.history) == 4:
            raise KeyboardInterrupt

    checkpoints = Checkpoints(str(tmp_path) if place == "disk" else request.getfixturevalue("bucket").url + "/run")
    settings = {"batch_size": 4, "anneal": True}
    with pytest.raises(KeyboardInterrupt):
        fit(job(checkpoints=checkpoints, **settings), on_epoch=die_after_four)
    epochs = []
    resumed = fit(job(checkpoints=checkpoints, **settings), on_epoch=lambda state: epochs.append(len(state.history)))
    assert epochs == [5, 6, 7, 8, 9, 10]
    assert figures(resumed) == figures(fit(job(**settings)))


def test_curves_are_written_for_tensorboard(tmp_path):
    fit(job(checkpoints=Checkpoints(str(tmp_path))))
    assert next(tmp_path.glob("events.out.tfevents.*")).read_bytes().count(b"validation_srcc") == 10


def test_a_new_run_never_silently_continues_an_old_one(tmp_path):
    fit(job(checkpoints=Destination(str(tmp_path)).start("these settings")))
    with pytest.raises(PhotorayError, match="unfinished run"):
        Destination(str(tmp_path)).check()
    with pytest.raises(PhotorayError, match="other data or settings"):
        Destination(str(tmp_path), resume=True).start("other settings")
    assert Destination(str(tmp_path), resume=True).start("these settings").exists()
    assert not Destination(str(tmp_path), overwrite=True).start("these settings").exists()


@pytest.mark.slow
def test_two_workers_on_uneven_shards_equal_one_even_when_a_worker_is_killed(two_workers, tmp_path):
    """Each step covers all 21 examples, so only synchronised, rightly weighed gradients give one worker's result."""
    fuse = tmp_path / "fuse"
    fuse.touch()
    together, alone = two_workers.run(job(Line(str(fuse)), checkpoints=Destination(str(tmp_path)).start())), fit(job())
    assert not fuse.exists()
    assert figures(together) == pytest.approx(figures(alone), rel=1e-4)
    torch.testing.assert_close(together.best, alone.best)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_worker_whose_shard_runs_out_first_does_not_stall_the_other(two_workers):
    history = two_workers.run(job(batch_size=20, validation=examples(1))).history
    assert history[-1]["train_loss"] < history[0]["train_loss"] / 2
    assert history[-1]["validation_count"] == 1
