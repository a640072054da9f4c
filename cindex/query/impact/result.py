"""The answer of `cindex impact`."""

from typing import NamedTuple

from cindex.query.results import SymbolLocation


class Impact(NamedTuple):
    """What a change affects. The fields are the keys of the JSON."""

    symbols: list[SymbolLocation]
    """The touched symbols have `depth` 0. The functions that use them follow, the nearest first."""
    is_cut: bool
    """Whether the limit has left out some symbols."""
    units: list[str]
    targets: list[str]
    tests: list[str]
    """The next three lists together."""
    registered_tests: list[str]
    """The tests that CTest, Meson or Bazel knows."""
    gtest_cases: list[str]
    python_tests: list[str]
    ctest_regex: str
    gtest_filter: str
    notes: list[str]
