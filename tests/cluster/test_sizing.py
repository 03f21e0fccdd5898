import pytest
from hypothesis import given
from hypothesis import strategies as st

from photoray.cluster.sizing import Node, Pool, lay_out, within_memory
from photoray.errors import UsageError


@pytest.mark.parametrize(
    ("nodes", "pool"),
    [
        ([Node(1)], Pool(1, cores=1)),
        ([Node(2)], Pool(1, cores=2)),
        ([Node(0), Node(16), Node(16)], Pool(4, cores=8)),
        ([Node(6), Node(9)], Pool(5, cores=3)),
        ([Node(0)], Pool(1, cores=1)),
    ],
)
def test_cpu_actors_fill_the_nodes(nodes, pool):
    assert lay_out(nodes, on_gpus=False).models == pool


def test_a_node_short_of_memory_leaves_cores_idle():
    nodes = [Node(0, memory=4e9), Node(16, memory=8e9), Node(4, memory=1e9), Node(2, memory=64e9)]
    assert [node.cores for node in within_memory(nodes, 1.7e9)] == [0, 4, 1, 2]


def test_gpu_actors_are_fed_by_every_core_of_a_mixed_cluster():
    layout = lay_out([Node(8, gpus=2), Node(16)], on_gpus=True, actors_per_gpu=2)
    assert (layout.models, layout.decoders) == (Pool(4, cores=0, gpus=0.5), Pool(3, cores=8, least=1))
    assert lay_out([Node(8, gpus=2)], on_gpus=False).decoders is None


def test_gpu_actors_avoid_cards_that_torch_cannot_use_whose_nodes_still_decode():
    layout = lay_out([Node(8, gpus=1), Node(8, gpus=2, id="old", torch_can_use_gpus=False)], on_gpus=True)
    assert layout.models.actors == 1 and layout.models.label_selector == {"ray.io/node-id": "!in(old)"}
    assert layout.decoders.actors == 2 and layout.decoders.label_selector is None


def test_all_workers_are_asked_for_and_decoders_may_grow_onto_their_nodes():
    assert lay_out([Node(0), Node(4)], on_gpus=False, workers=3).models == Pool(3, cores=4)
    layout = lay_out([Node(0), Node(8, gpus=2)], on_gpus=True, workers=5)
    assert (layout.models, layout.decoders) == (Pool(5, cores=0, gpus=1), Pool(3, cores=8, least=1))


@given(st.lists(st.builds(Node, st.integers(1, 96), st.integers(0, 4)), min_size=1, max_size=6))
def test_what_starts_always_fits(nodes):
    layout = lay_out(nodes, on_gpus=any(node.gpus for node in nodes))
    on_cores = layout.decoders or layout.models
    assert 1 <= on_cores.actors <= sum(node.cores // on_cores.cores for node in nodes)
    assert layout.models.actors * layout.models.gpus <= sum(node.gpus for node in nodes)


def test_own_pools_take_their_share_and_the_rest_fits_beside_them():
    layout = lay_out([Node(8, gpus=1)], on_gpus=True, pools={"objects": (1, 0.6), "text": (3, 0)})
    assert layout.own == {"objects": Pool(1, cores=0, gpus=0.6), "text": Pool(3, cores=1)}
    assert (layout.models.gpus, layout.decoders.actors) == (0.4, 5)
    with pytest.raises(UsageError, match="no room"):
        lay_out([Node(4)], on_gpus=False, pools={"objects": (4, 0)})


def test_pools_may_ask_for_gpus_that_are_yet_to_come():
    nodes, pools = [Node(4, gpus=1)], {"objects": (2, 1)}
    layout = lay_out(nodes, on_gpus=True, pools=pools, may_grow=True)
    assert (layout.own["objects"], layout.models) == (Pool(2, cores=0, gpus=1), Pool(1, cores=0, gpus=1))
    with pytest.raises(UsageError, match="--device cuda"):
        lay_out(nodes, on_gpus=True, pools=pools)
