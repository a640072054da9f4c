"""Parse a SCIP file with the published schema, and check each of its symbols and ranges.

    python benchmarks/scip_check.py SCIP_FILE PATH_TO_scip.proto CHECKOUT

scip.proto is in the repository scip-code/scip on GitHub, and `protoc` has to be on PATH. This
script shares no code with the export. It prints counts and some examples of each violation, and
exits with 1 if there is any.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from google.protobuf import descriptor_pb2, message_factory

_PACKAGE_PART = r"(?:[^ ]|  )+"
_PREFIX = re.compile(rf"(?!local)(?:{_PACKAGE_PART} ){{4}}")
_SIMPLE = r"[A-Za-z0-9_+$-]+"
_NAME = rf"{_SIMPLE}|`(?!{_SIMPLE}`(?!`))(?:[^`]|``)+`"
_DESCRIPTOR = re.compile(
    rf"(?P<name>{_NAME})(?P<suffix>[/#.:!]|\((?:{_SIMPLE})?\)\.)|\[(?:{_NAME})\]|\((?:{_NAME})\)"
)
_INSIDE_IDENTIFIER = re.compile(rb"[\w$\x80-\xff]{2}")
_BOM = b"\xef\xbb\xbf"
_DEFINITION, _FORWARD_DEFINITION = 0x1, 0x40
_EXAMPLES_SHOWN = 5

Range = tuple[tuple[int, int], tuple[int, int]]


@lru_cache(maxsize=2**16)
def parse_symbol(symbol: str) -> list[tuple[str, str]] | None:
    """The name and the suffix of each descriptor, or None if the symbol breaks the grammar."""
    if re.fullmatch(f"local {_SIMPLE}", symbol):
        return []
    if not (prefix := _PREFIX.match(symbol)):
        return None
    descriptors, position = [], prefix.end()
    while match := _DESCRIPTOR.match(symbol, position):
        name = match["name"] or match[0][1:-1]
        name = name[1:-1].replace("``", "`") if name.startswith("`") else name
        descriptors.append((name, match["suffix"] or match[0][-1]))
        position = match.end()
    return descriptors if descriptors and position == len(symbol) else None


def covers_name(line: bytes, start: int, end: int, name: str) -> bool:
    """Whether the range has whole tokens, and they spell the name or stand for that operator."""
    if not 0 <= start < end <= len(line):
        return False
    for boundary in (start, end):
        neighbours = line[:boundary].removeprefix(_BOM)[-1:] + line[boundary : boundary + 1]
        if _INSIDE_IDENTIFIER.match(neighbours):
            return False
    text, name = (
        "".join(each.split()) for each in (line[start:end].decode(errors="replace"), name)
    )
    if not name.startswith("operator"):
        return text == name
    sign = name.removeprefix("operator")
    in_expression = {"()": "(", "[]": "["}.get(sign) or sign.removesuffix("[]")
    return text in (name, "operator", in_expression)


def load_index_class(schema: Path) -> Any:
    with tempfile.NamedTemporaryFile() as compiled:
        arguments = [f"--proto_path={schema.parent}", f"--descriptor_set_out={compiled.name}"]
        subprocess.run(["protoc", *arguments, schema.name], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(Path(compiled.name).read_bytes())
    return message_factory.GetMessages(files.file)["scip.Index"]


def encoded_fields(file: BinaryIO) -> Iterator[bytes]:
    """Each field of an `Index`, so that a large file is never in memory as a whole."""
    while header := file.read(2):  # A tag, and the first byte of a length.
        while header[-1] & 0x80 and (more := file.read(1)):
            header += more
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(header[1:]))
        yield header + file.read(length)


class Checker:
    def __init__(self, checkout: Path) -> None:
        self.checkout = checkout
        self.counts: Counter[str] = Counter()
        self.violations: dict[str, list[str]] = defaultdict(list)
        self._paths: set[str] = set()
        self._mentioned: set[str] = set()
        self._in_documents: set[str] = set()
        self._external: set[str] = set()

    def check_index(self, parts: Iterator[Any]) -> None:
        for number, part in enumerate(parts):
            self._require(part.HasField("metadata") == (number == 0), "misplaced metadata", number)
            size = part.ByteSize()
            part.DiscardUnknownFields()
            self._require(part.ByteSize() == size, "unknown field", number)
            for document in part.documents:
                self._check_document(document)
            for information in part.external_symbols:
                self._check_information(information, self._external)
        for symbol in self._mentioned - self._in_documents - self._external:
            self._require(False, "symbol without information", symbol)
        for symbol in self._in_documents & self._external:
            self._require(False, "symbol both external and in a document", symbol)
        self.counts["symbols in documents"] = len(self._in_documents)
        self.counts["external symbols"] = len(self._external)

    def _check_document(self, document: Any) -> None:
        path, file = document.relative_path, self.checkout / document.relative_path
        is_canonical = not {"", ".", ".."} & set(path.split("/")) and path not in self._paths
        self._require(is_canonical and file.is_file() and not file.is_symlink(), "bad path", path)
        self._require(document.position_encoding == 1, "positions are not in bytes", path)
        self._paths.add(path)
        described: set[str] = set()
        for information in document.symbols:
            self._check_information(information, described)
        local_names = {s.symbol: s.display_name for s in document.symbols if _is_local(s.symbol)}
        self._in_documents |= described - local_names.keys()
        self.counts.update(
            documents=1, occurrences=len(document.occurrences), locals=len(local_names)
        )
        lines, seen = file.read_bytes().splitlines() if file.is_file() else [], set()
        for occurrence in document.occurrences:
            symbol, roles = occurrence.symbol, occurrence.symbol_roles
            place = path, list(occurrence.range), symbol
            self._require((key := (*occurrence.range, symbol)) not in seen, "duplicate", place)
            seen.add(key)
            if roles & _DEFINITION:
                self._require(symbol in described, "definition without information", place)
                self._require(not roles & _FORWARD_DEFINITION, "contradictory roles", place)
            descriptors = parse_symbol(symbol)
            self._require(descriptors is not None, "symbol breaks the grammar", place)
            if descriptors:
                self._mentioned.add(symbol)
            name = descriptors[-1][0] if descriptors else local_names.get(symbol, "")
            self._check_ranges(occurrence, lines, name, place)

    def _check_ranges(self, occurrence: Any, lines: list[bytes], name: str, place: object) -> None:
        inner, outer = (
            _typed_range(occurrence, f) for f in ("typed_range", "typed_enclosing_range")
        )
        listed = _listed_range(occurrence.range), _listed_range(occurrence.enclosing_range)
        self._require((inner, outer) == listed, "the two forms of a range differ", place)
        if not inner or inner[0][0] != inner[1][0] or not 0 <= inner[0][0] < len(lines):
            self._require(False, "range is not on one line of the file", place)
            return
        (line, start), (_, end) = inner
        self._require(covers_name(lines[line], start, end, name), "range is not the name", place)
        if outer:
            is_in_file = all(0 <= n < len(lines) and 0 <= at <= len(lines[n]) for n, at in outer)
            encloses = outer[0] <= inner[0] and inner[1] <= outer[1]
            self._require(is_in_file and encloses, "bad enclosing range", place)

    def _check_information(self, information: Any, described: set[str]) -> None:
        symbol, related = information.symbol, [each.symbol for each in information.relationships]
        self._require(symbol not in described, "duplicate information", symbol)
        described.add(symbol)
        self._mentioned.update(related)
        for each in (symbol, *related):
            self._require(parse_symbol(each) is not None, "symbol breaks the grammar", each)

    def _require(self, condition: bool, violation: str, place: object) -> None:
        if not condition:
            self.violations[violation].append(str(place))


def _is_local(symbol: str) -> bool:
    return symbol.startswith("local ")


def _listed_range(numbers: Any) -> Range | None:
    if len(numbers) not in (3, 4):
        return None
    return (numbers[0], numbers[1]), (numbers[0 if len(numbers) == 3 else 2], numbers[-1])


def _typed_range(occurrence: Any, oneof: str) -> Range | None:
    if not (field := occurrence.WhichOneof(oneof)):
        return None
    typed = getattr(occurrence, field)
    is_single = field.startswith("single")
    first, last = (typed.line, typed.line) if is_single else (typed.start_line, typed.end_line)
    return (first, typed.start_character), (last, typed.end_character)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("scip_file", "schema", "checkout"):
        parser.add_argument(name, type=Path)
    arguments = parser.parse_args()
    index_class, checker = load_index_class(arguments.schema), Checker(arguments.checkout)
    with arguments.scip_file.open("rb") as file:
        checker.check_index(map(index_class.FromString, encoded_fields(file)))
    checker.counts["bytes"] = arguments.scip_file.stat().st_size
    checker.counts["violations"] = sum(map(len, checker.violations.values()))
    for name, count in checker.counts.items():
        print(f"{count:12,} {name}")
    for violation, places in checker.violations.items():
        print(f"{violation}: {len(places):,}", *places[:_EXAMPLES_SHOWN], sep="\n  ")
    return 1 if checker.violations else 0


if __name__ == "__main__":
    sys.exit(main())
