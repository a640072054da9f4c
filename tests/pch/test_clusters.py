"""Compares the clusters of units with a brute-force computation of what they share."""

import random
from itertools import combinations

import pytest

from cindex.indexer.cxx.pch import clusters
from cindex.indexer.cxx.pch.clusters import build_cluster_tree


def all_clusters(root):
    found = [root]
    for cluster in found:
        found += cluster.children
    return found


def random_weights(seed, unit_count):
    rng = random.Random(seed)
    return {rng.getrandbits(unit_count): rng.randint(1, 50) for _ in range(40)}


def shared_weight(units, weights):
    return sum(weight for subset, weight in weights.items() if not units & ~subset)


@pytest.mark.parametrize("batch_size", [3, 1024])
@pytest.mark.parametrize("seed", range(5))
def test_a_cluster_unites_its_children_and_weighs_their_shared_code(seed, batch_size, monkeypatch):
    monkeypatch.setattr(clusters, "_BATCH_SIZE", batch_size)
    weights = random_weights(seed, 12)
    root = build_cluster_tree(2**12 - 1, weights)
    assert root.units == 2**12 - 1
    for cluster in all_clusters(root):
        assert cluster.shared_code.bit_count() == shared_weight(cluster.units, weights)
        assert (
            not cluster.children or sum(child.units for child in cluster.children) == cluster.units
        )


@pytest.mark.parametrize("seed", range(5))
def test_the_two_units_that_share_the_most_are_merged(seed):
    weights = random_weights(seed, 12)
    merged = [
        cluster
        for cluster in all_clusters(build_cluster_tree(2**12 - 1, weights))
        if cluster.units.bit_count() > 1
    ]
    most = max(shared_weight(1 << a | 1 << b, weights) for a, b in combinations(range(12), 2))
    assert max(cluster.shared_code.bit_count() for cluster in merged) == most
