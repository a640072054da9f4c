"""The suffixes of C, C++ and CUDA files, with their languages as clang's `-x` names them."""

from typing import Literal

# An "explicit" file is a source only where a compile command names it. Its suffix has other uses
# (.i for SWIG, .m for MATLAB), or it cannot be parsed without the flags of its build.
_TABLE: list[tuple[Literal["source", "explicit", "header"], str | None, str]] = [
    ("source", "c", ".c"),
    ("source", "c++", ".cc .cp .cpp .cxx .c++ .C .CC .CPP .CXX"),
    ("source", "cuda", ".cu"),
    ("source", "c++", ".cppm .ccm .cxxm .c++m"),
    ("explicit", "c", ".i"),
    ("explicit", "c++", ".ii .ino .ixx .mpp"),
    ("explicit", "hip", ".hip"),
    ("explicit", "objective-c", ".m"),
    ("explicit", "objective-c++", ".mm .M"),
    ("header", "c-header", ".h"),
    ("header", "c++-header", ".hh .hp .hpp .hxx .h++ .H .HPP .inl .ipp .tcc .tpp .txx"),
    ("header", "cuda", ".cuh"),
    ("header", None, ".inc"),
]


def _languages(*kinds: str) -> dict[str, str]:
    rows = [(language, names) for kind, language, names in _TABLE if kind in kinds and language]
    return {suffix: language for language, names in rows for suffix in names.split()}


def _suffixes(wanted: str) -> tuple[str, ...]:
    return tuple(suffix for kind, _, names in _TABLE if kind == wanted for suffix in names.split())


SOURCE_LANGUAGES = _languages("source", "explicit")
"""The language of each suffix that a compile command may name as its input."""
HEADER_LANGUAGES = _languages("header")
SOURCE_SUFFIXES = _suffixes("source")
"""The suffixes by which a search of the checkout recognises a source."""
HEADER_SUFFIXES = _suffixes("header")
