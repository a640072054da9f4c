"""The table of C, C++ and CUDA file suffixes."""

import pytest

from cindex.scan.suffixes import (
    HEADER_LANGUAGES,
    HEADER_SUFFIXES,
    SOURCE_LANGUAGES,
    SOURCE_SUFFIXES,
)


@pytest.mark.parametrize(("suffix", "language"), [(".c", "c"), (".C", "c++"), (".cu", "cuda")])
def test_the_language_of_a_source_depends_on_its_exact_suffix(suffix, language):
    assert suffix in SOURCE_SUFFIXES
    assert SOURCE_LANGUAGES[suffix] == language


@pytest.mark.parametrize("suffix", [".i", ".m", ".ixx"])
def test_an_ambiguous_suffix_has_a_language_but_is_not_searched_for(suffix):
    assert suffix in SOURCE_LANGUAGES
    assert suffix not in SOURCE_SUFFIXES


def test_an_included_fragment_is_a_header_without_a_language():
    assert ".inc" in HEADER_SUFFIXES
    assert ".inc" not in HEADER_LANGUAGES


def test_no_suffix_is_both_a_source_and_a_header():
    assert SOURCE_LANGUAGES.keys().isdisjoint(HEADER_SUFFIXES)
