import pytest
import timm
import torch

from photoray.models.cards import Network
from photoray.models.networks import build_network, preprocessing_of
from photoray.training.networks.recipes import load_recipe


def network_of(recipe):
    spec = Network(
        **recipe.model_dump(include={"design", "backbone", "side"}), **preprocessing_of(recipe.backbone), levels=10
    )
    return build_network(spec).eval().requires_grad_(False)


def test_the_paper_recipe_is_the_published_network():
    recipe = load_recipe("paper-two-stream")
    schedule = recipe.schedule
    assert (schedule.optimiser, schedule.learning_rate, schedule.batch_size, schedule.epochs) == (
        "adagrad",
        1e-4,
        16,
        100,
    )
    assert (schedule.patience, schedule.anneal, recipe.most_per_bin) == (None, False, 1200)
    network, joined = network_of(recipe), []
    network.body.exit.register_forward_pre_hook(lambda module, inputs: joined.append(inputs[0].shape))
    outputs = network(torch.zeros(1, recipe.side, recipe.side, 3, dtype=torch.uint8))
    assert joined == [(1, 1456, 19, 19)]
    assert set(outputs) == {"aesthetic", "aesthetic_sd"}
    assert [(head[0].out_features, head[2].p, head[3].out_features) for head in network.heads] == [(256, 0.5, 1)] * 2


@pytest.mark.parametrize("name", ["paper-two-stream", "small-two-stream"])
def test_two_equal_streams_start_as_the_plain_backbone(name):
    recipe = load_recipe(name)
    torch.manual_seed(0)
    plain = timm.create_model(recipe.backbone, num_classes=0).eval()
    torch.manual_seed(0)
    body = network_of(recipe).body
    body.saliency_stream.load_state_dict(body.photo_stream.state_dict())
    images = torch.randn(1, 3, 96, 96)
    torch.testing.assert_close(body(images), plain(images))


def test_nima_derives_mean_and_spread_from_its_votes():
    network = network_of(load_recipe("small-nima"))
    network.head[1].weight.zero_()
    network.head[1].bias.copy_(torch.tensor([50.0, *[0] * 8, 50]))
    outputs = network(torch.zeros(1, 64, 64, 3, dtype=torch.uint8))
    assert (outputs["aesthetic"].item(), outputs["aesthetic_sd"].item()) == pytest.approx((5.5, 4.5))
