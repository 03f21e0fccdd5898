import pytest
from hypothesis import given
from hypothesis import strategies as st

from photoray.cluster.sizing import Node, Pool, lay_out, with_pools, within_memory
from photoray.errors import UsageError


@pytest.mark.parametrize(
    ("nodes", "pool"),
    [
        ([Node(1)], Pool(1, 1, 1, cores=1)),
        ([Node(2)], Pool(1, 1, 1, cores=2)),
        ([Node(0), Node(16), Node(16)], Pool(1, 4, 4, cores=8)),
        ([Node(6), Node(9)], Pool(1, 5, 5, cores=3)),
        ([Node(0)], Pool(1, 1, 1, cores=1)),
    ],
)
def test_cpu_actors_fill_the_nodes(nodes, pool):
    assert lay_out(nodes, "auto").models == pool


def test_a_node_short_of_memory_leaves_cores_idle():
    nodes = [Node(0, memory=4e9), Node(16, memory=8e9), Node(4, memory=1e9), Node(2, memory=64e9)]
    assert [node.cores for node in within_memory(nodes, 1.7e9)] == [0, 4, 1, 2]


def test_gpu_actors_are_fed_by_every_core_of_a_mixed_cluster():
    layout = lay_out([Node(8, gpus=2), Node(16)], "auto", actors_per_gpu=2)
    assert (layout.models, layout.decoders) == (Pool(1, 4, 4, cores=0, gpus=0.5), Pool(1, 3, 3, cores=8))
    assert lay_out([Node(8, gpus=2)], "cpu").decoders is None


def test_a_cluster_scaled_to_zero_is_asked_for_more():
    layout = lay_out([Node(0)], "cuda", workers=4)
    assert (layout.models.start, layout.models.most) == (1, 4)
    assert layout.decoders.most > 4


@given(st.lists(st.builds(Node, st.integers(1, 96), st.integers(0, 4)), min_size=1, max_size=6))
def test_what_starts_always_fits(nodes):
    layout = lay_out(nodes, "auto")
    on_cores = layout.decoders or layout.models
    assert 1 <= on_cores.start <= sum(node.cores // on_cores.cores for node in nodes)
    assert layout.models.start * layout.models.gpus <= sum(node.gpus for node in nodes)


def test_own_pools_take_their_share_and_the_rest_fits_beside_them():
    layout = with_pools([Node(8, gpus=1)], {"objects": (1, 0.6), "text": (3, 0)}, "auto", None, 1)
    assert layout.own == {"objects": Pool(1, 1, 1, cores=0, gpus=0.6), "text": Pool(1, 3, 3, cores=1)}
    assert (layout.models.gpus, layout.decoders.most) == (0.4, 5)
    with pytest.raises(UsageError, match="no room"):
        with_pools([Node(4)], {"objects": (3, 0)}, "auto", None, 1)
