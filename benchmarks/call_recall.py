"""Measure how many of the calls in the compiler's unoptimised output `callers` finds.

    python benchmarks/call_recall.py CHECKOUT IR_DIRECTORY [--own OWN] [--list]

CHECKOUT must be indexed. Its units are compiled into IR_DIRECTORY, unless they are there already.
OWN is the directory in which `compare.py --keep` left clangd's own index, to measure that too.

An edge is a caller and a callee, both in the checkout. It is found if the callers of the callee
include the caller. A lambda counts as part of the declaration around it, so calls of lambdas are
left out. Results that only virtual dispatch or an implicit member leads to do not count.
"""

import argparse
import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from call_edges import Edge, Function, read_edges
from indexers import ClangdIndexer
from lsp import Clangd

from cindex.api import NothingFound, Snapshot, SymbolLocation
from cindex.query import relations
from cindex.store.database import Store
from cindex.store.symbols import symbols_named
from cindex.workspace.checkout import Workspace

Callers = Callable[[SymbolLocation], set[str]]
"""Gives the IDs of the callers of a function."""

_KINDS_WITH_CODE = re.compile(r".*(function|method|structor|conversion|variable|field)")


class Definitions:
    """Finds the symbols that the functions of the IR stand for."""

    def __init__(self, store: Store) -> None:
        self._store, self._index = store, Snapshot(store)
        self._named, self._outline = cache(self._read_named), cache(self._read_outline)

    def of(self, function: Function) -> list[SymbolLocation]:
        name = function.name
        if name.startswith("operator"):  # The IR has the template arguments of an operator too.
            name = "operator" + re.sub(r"(?<=.) ?<[\w:].*", "", name.removeprefix("operator"))
        found = self._named(name).get(function.file, []) if name else []
        # A declaration that a macro writes is at the macro's first line in the IR.
        near = (each for each in found if 0 < each.line - function.line <= 3)
        return [each for each in found if each.line == function.line] or list(near)

    def around(self, function: Function) -> list[SymbolLocation]:
        """The functions and variables whose text has the function's line."""
        return [
            each
            for each in self._outline(function.file)
            if each.range and each.range.start_line <= function.line <= each.range.end_line
        ]

    def _read_named(self, name: str) -> dict[str, list[SymbolLocation]]:
        """Asks for each symbol by itself, as the results at one position would be merged."""
        by_file: dict[str, list[SymbolLocation]] = defaultdict(list)
        for symbol in symbols_named(self._store, name):
            for each in relations.definitions(self._store, [symbol.id]):
                by_file[each.file] += [each] if _KINDS_WITH_CODE.fullmatch(each.kind) else []
        return by_file

    def _read_outline(self, file: str) -> list[SymbolLocation]:
        with suppress(NothingFound):
            return [d for d in self._index.outline(file) if _KINDS_WITH_CODE.fullmatch(d.kind)]
        return []


def is_lambda(function: Function) -> bool:
    """Whether a function is a member of a lambda's class. A written operator starts its line."""
    if function.name in ("~", "__invoke") or function.name.startswith(("(lambda", "~(lambda")):
        return True
    if not function.name.startswith(("operator()", "operator ")):
        return False
    return "operator" not in _lines(function.file)[function.line - 1]


@cache
def _lines(file: str) -> list[str]:
    return Path(file).read_text(errors="replace").split("\n")


def missed_edges(edges: set[Edge], definitions: Definitions, callers: Callers) -> list[Edge]:
    def is_found(edge: Edge) -> bool:
        is_nameless = is_lambda(edge.caller) or not edge.caller.name
        wanted = (definitions.around if is_nameless else definitions.of)(edge.caller)
        found = set().union(*map(callers, definitions.of(edge.callee)))
        return any(each.id in found for each in wanted)

    return sorted(edge for edge in edges if not is_found(edge))


def cindex_callers(index: Snapshot) -> Callers:
    def callers(function: SymbolLocation) -> set[str]:
        found = index.callers(function.id or "")
        indirect = ("virtual", "implicit")
        return {each.id or "" for each in found if getattr(each, "via", None) not in indirect}

    return cache(callers)


def clangd_callers(clangd: Clangd, index: Snapshot) -> Callers:
    """Asks by clangd's ID of a symbol, which is a hash of its USR, so that no file is opened."""
    usrs = defaultdict(set)
    for each in index.occurrences():
        if each["role"] == "definition":
            usrs[each["file"], each["line"], each["name"]].add(str(each["usr"]))

    def clangd_ids(symbol: SymbolLocation) -> set[str]:
        found = usrs[symbol.file, symbol.line, symbol.name]
        return {hashlib.sha1(usr.encode()).hexdigest()[:16].upper() for usr in found}

    own_ids = defaultdict(set)
    for file in {str(file) for file, _, _ in usrs}:
        for symbol in index.outline(file):
            for id in clangd_ids(symbol):
                own_ids[id].add(symbol.id or "")

    def callers(function: SymbolLocation) -> set[str]:
        start = {"line": 0, "character": 0}
        span = {"start": start, "end": start}
        item = {"name": "", "kind": 12, "uri": Path(function.file).as_uri(), "range": span}
        items = (item | {"selectionRange": span, "data": id} for id in clangd_ids(function))
        answers = (clangd.request("callHierarchy/incomingCalls", item=each) for each in items)
        return {
            id
            for answer in answers
            for call in answer or ()
            for id in own_ids[call["from"]["data"]]
        }

    return cache(callers)


def category(edge: Edge) -> str:
    """The kind of an edge, by which the misses are grouped."""
    caller, callee = edge
    kind = "a destructor" if callee.name.startswith("~") else "another function"
    written = "that the compiler supplies" if callee.is_artificial else "that is written"
    place = "a variable's initializer" if not caller.name else "a function"
    return f"{place} calls {kind} {written}"


def report(title: str, edges: set[Edge], missed: list[Edge]) -> None:
    def is_written(edge: Edge) -> bool:
        return not any(each.is_artificial for each in edge)

    written, missed_written = (sum(map(is_written, each)) for each in (edges, missed))
    print(f"{title}: {1 - len(missed) / len(edges):.2%} of {len(edges):,} edges;", end=" ")
    print(f"{1 - missed_written / written:.2%} of the {written:,} between written functions")
    for name, count in Counter(map(category, missed)).most_common():
        print(f"  {count:6,} missed where {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("ir_directory", type=Path)
    parser.add_argument("--own", type=Path, help="the directory with clangd's own index")
    parser.add_argument("--list", action="store_true", help="print each edge that cindex misses")
    parser.add_argument("--clang", default="clang-22", metavar="PROGRAM")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    root = arguments.checkout.resolve()
    edges = read_edges(root, arguments.ir_directory, arguments.clang)
    edges = {edge for edge in edges if edge.callee.line and not is_lambda(edge.callee)}
    with Store.reading(Workspace(root)) as store:
        index, definitions = Snapshot(store), Definitions(store)
        report("cindex", edges, missed := missed_edges(edges, definitions, cindex_callers(index)))
        for caller, callee in missed if arguments.list else ():
            print("{}:{}: {}".format(*caller), "calls {}:{}: {}".format(*callee))
        if arguments.own:
            with ClangdIndexer(
                root, arguments.own.resolve(), 1, arguments.clangd
            ).start() as clangd:
                clangd.wait_until_indexed()
                callers = clangd_callers(clangd, index)
                report("clangd", edges, missed_edges(edges, definitions, callers))


if __name__ == "__main__":
    main()
