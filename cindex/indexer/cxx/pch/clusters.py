"""Joining units into clusters, always the two that have the most code in common.

Splitting from the top instead, by the header that spares the most, parses half as many bytes again
in a large framework, though it is a little quicker on a small library.
"""

from collections.abc import Mapping
from typing import NamedTuple

from cindex.indexer.cxx.pch.unit_includes import Units, numbers

_MOST_COMPARED = 1024  # Each with each, so more are joined in runs of similar ones.


class Cluster(NamedTuple):
    members: Units
    common: int
    """Bits for the code that all members have."""
    parts: tuple["Cluster", ...] = ()


def cluster(members: Units, weights: Mapping[Units, int]) -> Cluster:
    """`weights` says how much code is common to just those units."""
    common = dict.fromkeys(numbers(members), 0)
    start = 0
    for units in sorted(weights, key=int.bit_count):  # The widest get the highest bits.
        bits = ((1 << weights[units]) - 1) << start
        start += weights[units]
        for number in numbers(units):
            common[number] |= bits
    alike: dict[int, Units] = {}
    for number, bits in common.items():
        alike[bits] = alike.get(bits, 0) | 1 << number
    level = [Cluster(alike[bits], bits) for bits in sorted(alike)]
    while len(level) > 1:
        starts = range(0, len(level), _MOST_COMPARED)
        level = [_joined(level[at : at + _MOST_COMPARED]) for at in starts]
    return level[0]


def _joined(clusters: list[Cluster]) -> Cluster:
    """Follow nearest neighbours until two are each other's. No later join can part them."""
    commons = [each.common for each in clusters]
    chain: list[Cluster] = []
    while len(clusters) + len(chain) > 1:
        if not chain:
            commons.pop()
            chain.append(clusters.pop())
        last = chain[-1]
        shared = list(map(int.bit_count, map(last.common.__and__, commons)))
        most = max(shared, default=-1)
        if len(chain) > 1 and (both := last.common & chain[-2].common).bit_count() >= most:
            parts = chain.pop(), chain.pop()
            clusters.append(Cluster(parts[0].members | parts[1].members, both, parts))
            commons.append(both)
        else:
            commons.pop(nearest := shared.index(most))
            chain.append(clusters.pop(nearest))
    return (clusters or chain)[0]
