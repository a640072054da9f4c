"""Which files have conditions that go another way on the device."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cindex.base.files import content_digest
from cindex.base.state_files import read_record, write_record
from cindex.indexer.cxx.pch.scanned_file import OPENERS, ScannedFile, words_in
from cindex.indexer.cxx.search_path import Origin

_DEVICE_MACROS = frozenset(
    {"__CUDA_ARCH__", "NV_IF_TARGET", "NV_IF_ELSE_TARGET", "NV_DISPATCH_TARGET", "CUB_PTX_ARCH"}
)


class _Summary(NamedTuple):
    """All that matters here of a file's text. Scanning them all again would take seconds."""

    names_device_macro: bool
    tested: list[str]
    """The words of its conditions."""
    definitions: list[tuple[str, list[str]]]


def that_depend_on_the_side(files: Mapping[int, tuple[str, str]], record: Path) -> set[int]:
    """Directly or through macros that do. `files` has the path and the digest of each."""
    summaries = _summaries(files, record)
    dependents = defaultdict(list)
    for summary in summaries.values():
        for name, words in summary.definitions:
            for word in words:
                dependents[word].append(name)
    macros = new = set(_DEVICE_MACROS)
    while new := set().union(*(dependents[word] for word in new)) - macros:
        macros = macros | new
    return {
        file
        for file, summary in summaries.items()
        if summary.names_device_macro or not macros.isdisjoint(summary.tested)
    }


def _summaries(files: Mapping[int, tuple[str, str]], record: Path) -> dict[int, _Summary]:
    """`record` keeps them by the digest, unless a file was edited after its parse."""
    known, kept, summaries = read_record(record), {}, {}
    for file, (path, content) in files.items():
        summaries[file] = _Summary(*known[content]) if content in known else _summarize(path)
        if content in known or content_digest(path) == content:
            kept[content] = summaries[file]
    if kept.keys() != known.keys():
        write_record(record, kept)
    return summaries


def _summarize(path: str) -> _Summary:
    file = ScannedFile(path, Origin.PROJECT)
    return _Summary(
        any(not _DEVICE_MACROS.isdisjoint(segment.words) for segment in file.segments),
        list(words_in(" ".join(line.rest for line in file.lines if _is_test(line.keyword)))),
        [(name, list(words)) for name, words in _definitions(file)],
    )


def _definitions(file: ScannedFile) -> Iterator[tuple[str, set[str]]]:
    """Each macro, with the words of its body and of the conditions around it."""
    tested: list[set[str]] = []  # For each open condition.
    for line in file.lines:
        if line.keyword in OPENERS:
            tested.append(set())
        if tested and _is_test(line.keyword):
            tested[-1] |= words_in(line.rest)
        elif line.keyword == "endif":
            del tested[-1:]
        elif line.keyword == "define":
            yield file.definitions[line.number].name, words_in(line.rest).union(*tested)


def _is_test(keyword: str) -> bool:
    return keyword.startswith(("if", "elif"))
