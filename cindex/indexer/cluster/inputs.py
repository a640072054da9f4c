"""Predicts the files that a parse needs, and checks afterwards that the worker lacked none.

A worker's mirror holds only true copies, so it can differ from the client only by lacking a file.
A result is right if the worker had each file that any of the result's searches could have found.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cindex.indexer.cluster.computed_tests import ComputedTests
from cindex.indexer.cluster.portable_command import InspectedCommand
from cindex.indexer.cluster.snapshot import BundleNumber, CannotMirror, Snapshot
from cindex.indexer.cxx.file_system import overlay_path
from cindex.indexer.cxx.has_include import headers_named_by_flags, probed_headers
from cindex.indexer.cxx.parse_task import ParseTask
from cindex.indexer.cxx.search_path import FileSystemCache
from cindex.model.facts import FileVariant, ParseResult

# This also matches in comments and in inactive branches. A needless file costs only its bytes.
_INCLUDE = re.compile(rb'#[ \t]*(?:include|include_next|import|embed)[ \t]*("[^"\n\0]+|<[^>\n\0]+)')
_MISSING_FILE = re.compile(r"'(.*)' file not found")
_WORKING_DIRECTORY = ""  # That of libclang's process is `/`. Forced includes are searched there.


@dataclass
class InputSet:
    """The files that a worker is sure to have for one parse, by the paths that clang may use."""

    of_pch: "InputSet | None"
    paths: set[str] = field(default_factory=set)
    bundles: set[BundleNumber] = field(default_factory=set)

    def without_known(self, paths: set[str]) -> set[str]:
        unknown = paths - self.paths
        return self.of_pch.without_known(unknown) if unknown and self.of_pch else unknown


@dataclass
class _Matches:
    """The files that some searches can find. All count, as `#include_next` skips the first ones."""

    paths: set[str] = field(default_factory=set)
    is_ambiguous: bool = False
    """Whether `..` leads to another file in a VFS overlay than on the client."""


class _IncludeSearch:
    def __init__(self, command: InspectedCommand, files: FileSystemCache) -> None:
        self._directories = {'"': command.quoted_directories, "<": command.angled_directories}
        self._files = files
        self._on_search_path: dict[str, _Matches] = {}
        self.predicted: dict[str, set[str]] = {}
        """The files that each file may include."""
        self.checked: dict[tuple[str, str], _Matches] = {}
        """The matches of a variant's includes, by its path and its facts digest."""

    def matches(self, spellings: Iterable[str], includer_directory: str) -> _Matches:
        found, pending = _Matches(), list(spellings)
        for spelling in pending:  # The list grows during the loop.
            name = spelling[1:]
            if name.startswith("/"):
                self._try(name, found)
                continue
            if (searched := self._on_search_path.get(spelling)) is None:
                searched = self._on_search_path[spelling] = _Matches()
                for directory in self._directories[spelling[0]]:
                    self._try(os.path.join("/", directory, name), searched)
            found.paths |= searched.paths
            found.is_ambiguous |= searched.is_ambiguous
            if spelling[0] == '"':
                self._try(f"{includer_directory}/{name}", found)
            elif not searched.paths:  # clang reports an error, and then tries the name in quotes.
                pending.append(f'"{name}')
        return found

    def _try(self, candidate: str, found: _Matches) -> None:
        if "\0" in candidate:
            return
        path = overlay_path(candidate)
        if file := self._files.find_file(path):
            found.paths.add(path)
        if path != candidate and self._files.find_file(candidate) != file:
            found.is_ambiguous = True
        elif file and ".." in candidate:  # The file's own quoted includes start from here.
            directories = (self._files.real_path(os.path.dirname(p)) for p in (path, candidate))
            found.is_ambiguous |= len({each or "/" for each in directories}) > 1


class InputTracker:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._files = FileSystemCache()
        self._computed_tests = ComputedTests()
        self._searches: dict[tuple[tuple[str, ...], ...], _IncludeSearch] = {}
        self._spellings: dict[str, set[str]] = {}
        self._paths_of_file: dict[str, set[str]] = defaultdict(set)
        """The paths by which a real path has been reached."""

    def predict(self, task: ParseTask, command: InspectedCommand, pch: InputSet | None) -> InputSet:
        source, directory = task.source, os.path.dirname(task.source)
        if source != overlay_path(source) or not os.path.isfile(source):
            raise CannotMirror("the source is absent, or its path is not normalized")
        search = self._search_of(command)
        forced_spellings = (f'"{name}' for name in command.forced_includes)
        forced = search.matches(forced_spellings, _WORKING_DIRECTORY)
        named = search.matches(headers_named_by_flags(task.command), directory)
        inputs = InputSet(pch, bundles=set(pch.bundles if pch else ()))
        # The source gets a bundle of its own, so that the users of its headers need not fetch it.
        inputs.bundles |= self._snapshot.bundles_for([source])
        self._add(inputs, {source, *forced.paths, *named.paths}, search)
        self._snapshot.require_usable(source)
        self._require_mirrored(forced)
        if task.save_as:  # No result lists the includes of a PCH's main file.
            self._require_mirrored(search.matches(_scan(source), directory))
        return inputs

    def add_missing(self, inputs: InputSet, command: InspectedCommand, result: ParseResult) -> bool:
        """Adds the files that the worker may have lacked, and returns whether there were any."""
        search, missing = self._search_of(command), set[str]()
        has_unexplained_file = False
        for variant in result.variants:
            # A quoted include is searched beside a symbolic link, and not beside its target.
            aliases = self._paths_of_file[variant.path]
            sent_aliases = aliases - inputs.without_known(aliases)
            has_unexplained_file |= not sent_aliases
            for path in sent_aliases:
                if (found := search.checked.get((path, variant.facts_digest))) is None:
                    found = search.matches(_searched_spellings(variant), os.path.dirname(path))
                    search.predicted[path] |= found.paths  # Later parses get these at once.
                    self._snapshot.bundles_for(found.paths)  # Reads them, for the next check.
                    self._require_mirrored(found)
                    search.checked[path, variant.facts_digest] = found
                missing |= found.paths
        if missing := inputs.without_known(missing):
            self._add(inputs, missing, search)
            return True
        if has_unexplained_file:  # Another parse had it sent, so its own includes are unchecked.
            raise CannotMirror("clang read a file that no search explains")
        self._require_listed_searches(result)
        return False

    def _search_of(self, command: InspectedCommand) -> _IncludeSearch:
        key = command.quoted_directories, command.angled_directories
        if key not in self._searches:
            self._searches[key] = _IncludeSearch(command, self._files)
        return self._searches[key]

    def _add(self, inputs: InputSet, paths: set[str], search: _IncludeSearch) -> None:
        """Adds these files, and all that they may include."""
        added = set[str]()
        while paths := inputs.without_known(paths):
            inputs.paths |= paths
            added |= paths
            paths = set[str]().union(*(self._predicted_includes(path, search) for path in paths))
        inputs.bundles |= self._snapshot.bundles_for(added)

    def _predicted_includes(self, path: str, search: _IncludeSearch) -> set[str]:
        if path not in search.predicted:
            real = self._snapshot.real_path(path)
            self._paths_of_file[real].add(path)
            if real not in self._spellings:
                self._spellings[real] = _scan(real)
            found = search.matches(self._spellings[real], os.path.dirname(path))
            search.predicted[path] = found.paths
        return search.predicted[path]

    def _require_mirrored(self, found: _Matches) -> None:
        if found.is_ambiguous:
            raise CannotMirror("an include has `..` after a symbolic link or an absent directory")
        for path in found.paths:
            self._snapshot.require_usable(path)

    def _require_listed_searches(self, result: ParseResult) -> None:
        """Raises if clang may have looked for a file that the result's includes do not name."""
        if self._computed_tests.any_in([variant.path for variant in result.variants]):
            raise CannotMirror("a macro supplies the name for `__has_include`")
        if not result.errors:
            return
        names = {each.spelling[1:] for variant in result.variants for each in variant.includes}
        for error in result.errors:
            absent = _MISSING_FILE.match(error.message)
            if not error.path or (absent and absent[1] not in names):
                raise CannotMirror("a file is missing that no `#include` names, or a flag is wrong")


def _searched_spellings(variant: FileVariant) -> Iterator[str]:
    for line, spelling, target in variant.includes:
        yield spelling
        if line and not target:  # A failed `#include_next <name>` is tried in quotes too.
            yield f'"{spelling[1:]}'


def _scan(path: str) -> set[str]:
    with suppress(OSError):
        content = Path(path).read_bytes()
        return {*map(os.fsdecode, _INCLUDE.findall(content)), *probed_headers(content)}
    return set()
