"""The planner's clusters, against their definition."""

import random
from itertools import combinations

import pytest

from cindex.indexer.cxx.pch import clusters
from cindex.indexer.cxx.pch.clusters import cluster


def every(top):
    found = [top]
    for each in found:
        found += each.parts
    return found


def random_weights(seed, units):
    chance = random.Random(seed)
    return {chance.getrandbits(units): chance.randint(1, 50) for _ in range(40)}


def weight(members, weights):
    return sum(each for units, each in weights.items() if not members & ~units)


@pytest.mark.parametrize("most_compared", [3, 1024])
@pytest.mark.parametrize("seed", range(5))
def test_each_cluster_is_its_parts_and_weighs_what_they_share(seed, most_compared, monkeypatch):
    monkeypatch.setattr(clusters, "_MOST_COMPARED", most_compared)
    weights = random_weights(seed, 12)
    top = cluster(2**12 - 1, weights)
    assert top.members == 2**12 - 1
    for each in every(top):
        assert each.common.bit_count() == weight(each.members, weights)
        assert not each.parts or sum(part.members for part in each.parts) == each.members


@pytest.mark.parametrize("seed", range(5))
def test_the_two_most_alike_are_joined(seed):
    weights = random_weights(seed, 12)
    joined = [each for each in every(cluster(2**12 - 1, weights)) if each.members.bit_count() > 1]
    most = max(weight(1 << a | 1 << b, weights) for a, b in combinations(range(12), 2))
    assert max(each.common.bit_count() for each in joined) == most
