"""Clusters translation units bottom-up, always merging the two clusters that share the most code.

Code is measured by weight, an estimate of the time to parse it. docs/architecture.md says why
clusters are not split top-down instead.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from cindex.indexer.cxx.pch.unit_includes import UnitSet, bit_range, unit_indices

_BATCH_SIZE = 1024  # Merging is quadratic, so more clusters are merged in batches of similar ones.


class Cluster(NamedTuple):
    units: UnitSet  # Bit N stands for unit N.
    shared_code: int
    """A bit set of the code that all the units share. The count of 1 bits is that code's weight."""
    children: tuple["Cluster", ...] = ()


def build_cluster_tree(units: UnitSet, weights: Mapping[UnitSet, int]) -> Cluster:
    """`weights` gives, for subsets of the units, the weight of the code that only they share."""
    code_of_unit = dict.fromkeys(unit_indices(units), 0)
    next_bit = 0
    # Each subset gets as many bits as its weight. The most widely shared code gets the highest
    # bits, so sorting puts similar units together.
    for subset in sorted(weights, key=int.bit_count):
        bits = bit_range(next_bit, weights[subset])
        next_bit += weights[subset]
        for index in unit_indices(subset):
            code_of_unit[index] |= bits
    units_with_code: dict[int, UnitSet] = defaultdict(int)
    for index, bits in code_of_unit.items():
        units_with_code[bits] |= 1 << index
    clusters = [Cluster(units_with_code[bits], bits) for bits in sorted(units_with_code)]
    while len(clusters) > 1:
        starts = range(0, len(clusters), _BATCH_SIZE)
        clusters = [_merge_all(clusters[start : start + _BATCH_SIZE]) for start in starts]
    return clusters[0]


def _merge_all(clusters: list[Cluster]) -> Cluster:
    """The nearest-neighbour chain algorithm: merges two clusters once each is nearest the other."""
    codes = [cluster.shared_code for cluster in clusters]  # Parallel to `clusters`, for speed.
    chain: list[Cluster] = []
    while len(clusters) + len(chain) > 1:
        if not chain:
            codes.pop()
            chain.append(clusters.pop())
        last_code = chain[-1].shared_code
        overlaps = list(map(int.bit_count, map(last_code.__and__, codes)))
        best = max(overlaps, default=-1)  # The nearest cluster shares the most code.
        if len(chain) > 1 and (shared := last_code & chain[-2].shared_code).bit_count() >= best:
            first, second = chain.pop(), chain.pop()
            clusters.append(Cluster(first.units | second.units, shared, (first, second)))
            codes.append(shared)
        else:
            nearest = overlaps.index(best)
            codes.pop(nearest)
            chain.append(clusters.pop(nearest))
    return clusters[0] if clusters else chain[0]
