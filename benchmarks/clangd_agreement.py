"""Ask the same random questions of a clangd on our shards and of a clangd on its own.

    python benchmarks/clangd_agreement.py CHECKOUT OWN [--files N] [--questions N] [--seed N]

OWN is a directory that `compare.py --keep` filled. Questions are about names that are not local
to a function. Searches and completions are compared on the results that have exactly that name,
since the order of the others depends on ranking alone.
"""

import argparse
import json
import random
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from lsp import Clangd
from running import sources


class Name(NamedTuple):
    file: Path
    line: int
    column: int
    text: str
    kind: str

    @property
    def place(self) -> tuple[Path, int, int]:
        return self.file, self.line, self.column


def start(location: Any) -> str:
    position = location.get("selectionRange", location["range"])["start"]
    return f"{location['uri']}:{position['line'] + 1}:{position['character'] + 1}"


def places(method: str, **more: object) -> Callable[[Clangd, Name], set[str]]:
    return lambda clangd, name: set(map(start, clangd.ask(method, *name.place, **more) or ()))


def hierarchy(prepare: str, follow: str) -> Callable[[Clangd, Name], set[str]]:
    def ask(clangd: Clangd, name: Name) -> set[str]:
        items = clangd.ask(prepare, *name.place) or ()
        links = (link for item in items for link in clangd.request(follow, item=item) or ())
        ends = ((link.get("from") or link.get("to") or link, link) for link in links)
        return {f"{end['name']} {start(end)} {_call_sites(link)}" for end, link in ends}

    return ask


def _call_sites(link: Any) -> list[tuple[int, int]]:
    starts = (each["start"] for each in link.get("fromRanges", ()))
    return sorted({(each["line"] + 1, each["character"] + 1) for each in starts})


def hover(clangd: Clangd, name: Name) -> set[str]:
    return {json.dumps(clangd.ask("hover", *name.place))}


def workspace_symbols(clangd: Clangd, name: Name) -> set[str]:
    found = clangd.request("workspace/symbol", query=name.text) or ()
    return {f"{s['kind']} {start(s['location'])}" for s in found if s["name"] == name.text}


def completions(clangd: Clangd, name: Name) -> set[str]:
    found = clangd.ask("completion", name.file, name.line, name.column + len(name.text))
    shown = ("label", "kind", "detail", "insertText", "documentation", "additionalTextEdits")
    items = (item for item in (found or {}).get("items", ()) if item["filterText"] == name.text)
    return {json.dumps([item.get(key) for key in shown]) for item in items}


FUNCTIONS, CLASSES = {"function", "method"}, {"class"}
QUESTIONS: dict[str, tuple[Callable[[Clangd, Name], set[str]], set[str] | None]] = {
    "definition": (places("definition"), None),
    "declaration": (places("declaration"), None),
    "references": (places("references", context={"includeDeclaration": True}), None),
    "implementations": (places("implementation"), {"method", "class"}),
    "callers": (hierarchy("prepareCallHierarchy", "callHierarchy/incomingCalls"), FUNCTIONS),
    "callees": (hierarchy("prepareCallHierarchy", "callHierarchy/outgoingCalls"), FUNCTIONS),
    "subtypes": (hierarchy("prepareTypeHierarchy", "typeHierarchy/subtypes"), CLASSES),
    "hover": (hover, None),
    "workspace symbols": (workspace_symbols, None),
    "completion": (completions, None),
}


def names_in(clangd: Clangd, file: Path) -> list[Name]:
    """By clangd's own highlighting, so that our index has no say in the questions."""
    legend = clangd.capabilities["semanticTokensProvider"]["legend"]
    local = 1 << legend["tokenModifiers"].index("functionScope")
    document = {"uri": file.as_uri()}
    data = clangd.request("textDocument/semanticTokens/full", textDocument=document)["data"]
    lines, names, line, column = file.read_text(errors="replace").split("\n"), [], 0, 0
    for at in range(0, len(data), 5):
        down, right, length, number, modifiers = data[at : at + 5]
        line, column = line + down, right if down else column + right
        name = Name(
            file, line, column, lines[line][column : column + length], legend["tokenTypes"][number]
        )
        if name.text.isidentifier() and not modifiers & local and name.kind not in NOT_SYMBOLS:
            names.append(name)
    return names


NOT_SYMBOLS = {
    "parameter",
    "typeParameter",
    "namespace",
    "modifier",
    "operator",
    "label",
    "unknown",
}


def is_in_library(root: Path, answer: str) -> bool:
    return "file://" in answer and root.as_uri() not in answer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("own", type=Path)
    parser.add_argument("--files", type=int, default=20)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    root, chance = arguments.checkout.resolve(), random.Random(arguments.seed)
    options = ["--limit-results=0", "--limit-references=0", "-j=1"]
    theirs_too = [*options, f"--compile-commands-dir={arguments.own.resolve()}"]
    asked: Counter[str] = Counter()
    differing: Counter[str] = Counter()
    lacking_in_libraries = 0

    with (
        Clangd(arguments.clangd, root, *options) as ours,
        Clangd(arguments.clangd, root, *theirs_too) as theirs,
    ):
        for file in chance.sample(sources(root), len(sources(root))):
            for clangd in (ours, theirs):
                clangd.open(file)
                clangd.wait_until_indexed()
            names = names_in(theirs, file)
            for _ in range(arguments.questions // arguments.files):
                kind = chance.choice(list(QUESTIONS))
                ask, kinds = QUESTIONS[kind]
                fitting = [name for name in names if not kinds or name.kind in kinds]
                if not fitting or asked.total() == arguments.questions:
                    continue
                name = chance.choice(fitting)
                got, expected = ask(ours, name), ask(theirs, name)
                if got != expected:  # Nothing tells when an open file's headers have been indexed.
                    time.sleep(2)
                    got, expected = ask(ours, name), ask(theirs, name)
                asked[kind] += 1
                if got <= expected != got and all(
                    is_in_library(root, each) for each in expected - got
                ):
                    differing[kind] += 1
                    lacking_in_libraries += 1
                elif got != expected:
                    differing[kind] += 1
                    print(f"{kind} of {name.text} at {file}:{name.line + 1} ({len(expected)})")
                    for sign, only in (("+", got - expected), ("-", expected - got)):
                        print(
                            *(f"  {sign} {each[:300]} ({len(only)})" for each in sorted(only)[:3]),
                            sep="\n",
                        )
            for clangd in (ours, theirs):
                clangd.close(file)
            if asked.total() == arguments.questions:
                break
        print(f"clangd indexed {len(ours.indexed_units())} units beside our shards")
    for kind in QUESTIONS:
        print(f"{kind:18} {asked[kind] - differing[kind]:4} of {asked[kind]}")
    print(f"{100 * (1 - differing.total() / asked.total()):.1f}% of {asked.total()} answers agree")
    print(f"{lacking_in_libraries} of the others only lack places inside libraries' headers")


if __name__ == "__main__":
    main()
