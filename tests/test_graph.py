"""The answers for all nodes at once, against a plain walk from each."""

import random

import pytest

from gpucheck.graph import Gathered, Reach, Subset, breadth_first, merged


@pytest.mark.parametrize("seed", range(20))
def test_each_node_leads_to_what_a_walk_from_it_finds(seed):
    dice = random.Random(seed)
    edges = {node: dice.choices(range(30), k=dice.choice([0, 1, 1, 2, 3])) for node in range(30)}
    sizes = {node: dice.randrange(10**10) for node in edges}
    walks = {node: set(breadth_first([node], edges.get)) for node in edges}
    reach, odd = Reach(edges.get), Gathered(edges.get, {node: [node, -node] for node in range(1, 30, 2)})
    assert reach.totals(edges, sizes.get) == [sum(map(sizes.get, walk)) for walk in walks.values()]
    for node, walk in walks.items():
        assert set(reach.below(node)) == walk == {other for other in edges if reach.leads_to(node, other)}
        assert list(odd.below(node)) == [item for one in sorted(walk) if one % 2 for item in (one, -one)]


def test_a_chain_may_be_deeper_than_the_stack():
    assert len(Reach(lambda node: [node + 1] if node < 5000 else []).below(1)) == 5000


def test_merged_subsets_keep_each_item_where_it_first_comes():
    letters = Subset("abcd")
    subsets = [letters.where("cd".__contains__), Subset("x"), letters - letters.where("b".__eq__), letters]
    assert merged(subsets) == list("cdxab")
