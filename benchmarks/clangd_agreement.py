"""Send the same random requests to clangd on the index that cindex wrote, and on its own index.

    python benchmarks/clangd_agreement.py CHECKOUT OWN [--files N] [--questions N] [--seed N]

OWN is the directory in which `compare.py --keep` left clangd's own index.
The requests are about symbols of the checkout that are not local to a function. Of a search or a
completion, only the results with exactly that name are compared, because the others depend on
ranking alone. Each result that only one side has is printed, so that a reader can judge the extras.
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
from measure import project_sources


class NameInFile(NamedTuple):
    file: Path
    line: int
    column: int
    text: str
    kind: str

    @property
    def position(self) -> tuple[Path, int, int]:
        return self.file, self.line, self.column


Question = Callable[[Clangd, NameInFile], set[str]]
"""Sends a request about a name, and returns the results as text that can be compared."""


def format_location(location: Any) -> str:
    position = location.get("selectionRange", location["range"])["start"]
    return f"{location['uri']}:{position['line'] + 1}:{position['character'] + 1}"


def location_request(method: str, **more: object) -> Question:
    return lambda clangd, name: set(
        map(format_location, clangd.request_at(method, *name.position, **more) or ())
    )


def hierarchy_request(prepare: str, follow: str) -> Question:
    def ask(clangd: Clangd, name: NameInFile) -> set[str]:
        items = clangd.request_at(prepare, *name.position) or ()
        links = (link for item in items for link in clangd.request(follow, item=item) or ())
        ends = ((link.get("from") or link.get("to") or link, link) for link in links)
        return {
            f"{end['name']} {format_location(end)} {site}"
            for end, link in ends
            for site in _call_sites(link) or [(0, 0)]
        }

    return ask


def _call_sites(link: Any) -> list[tuple[int, int]]:
    starts = (each["start"] for each in link.get("fromRanges", ()))
    return sorted({(each["line"] + 1, each["character"] + 1) for each in starts})


def hover(clangd: Clangd, name: NameInFile) -> set[str]:
    return {json.dumps(clangd.request_at("hover", *name.position))}


def workspace_symbols(clangd: Clangd, name: NameInFile) -> set[str]:
    found = clangd.request("workspace/symbol", query=name.text) or ()
    return {
        f"{s['kind']} {format_location(s['location'])}" for s in found if s["name"] == name.text
    }


def completions(clangd: Clangd, name: NameInFile) -> set[str]:
    found = clangd.request_at("completion", name.file, name.line, name.column + len(name.text))
    shown = ("label", "kind", "detail", "insertText", "additionalTextEdits")
    answers = set()
    for item in (found or {}).get("items", ()):
        if item["filterText"] == name.text:
            described = json.dumps([item.get(key) for key in shown])
            documentation = item.get("documentation", {}).get("value", "").splitlines()
            answers |= {described, *(f"{described} {line}" for line in documentation)}
    return answers


callers = hierarchy_request("prepareCallHierarchy", "callHierarchy/incomingCalls")
callees = hierarchy_request("prepareCallHierarchy", "callHierarchy/outgoingCalls")
# Each request, with the kinds of name that it is sent for. None means every kind.
QUESTIONS: dict[str, tuple[Question, set[str] | None]] = {
    "definition": (location_request("definition"), None),
    "declaration": (location_request("declaration"), None),
    "references": (location_request("references", context={"includeDeclaration": True}), None),
    "implementations": (location_request("implementation"), {"method", "class"}),
    "callers": (callers, {"function", "method"}),
    "callees": (callees, {"function", "method"}),
    "subtypes": (hierarchy_request("prepareTypeHierarchy", "typeHierarchy/subtypes"), {"class"}),
    "hover": (hover, None),
    "workspace symbols": (workspace_symbols, None),
    "completion": (completions, None),
}
IGNORED = {"parameter", "typeParameter", "namespace", "modifier", "operator", "label", "unknown"}


def names_in(clangd: Clangd, file: Path) -> list[NameInFile]:
    """List names from clangd's semantic tokens, so that cindex does not influence the choice."""
    legend = clangd.capabilities["semanticTokensProvider"]["legend"]
    local = 1 << legend["tokenModifiers"].index("functionScope")
    document = {"uri": file.as_uri()}
    data = clangd.request("textDocument/semanticTokens/full", textDocument=document)["data"]
    lines, names = file.read_text(errors="replace").split("\n"), []
    line = column = 0
    for at in range(0, len(data), 5):
        line_delta, column_delta, length, number, modifiers = data[at : at + 5]
        line += line_delta
        column = column_delta if line_delta else column + column_delta
        text, kind = lines[line][column : column + length], legend["tokenTypes"][number]
        if text.isidentifier() and not (modifiers & local) and kind not in IGNORED:
            names.append(NameInFile(file, line, column, text, kind))
    return names


def is_of_checkout(clangd: Clangd, root: Path, name: NameInFile) -> bool:
    declared = clangd.request_at("declaration", *name.position) or ()
    return any(each["uri"].startswith(f"{root.as_uri()}/") for each in declared)


def print_answers(sign: str, answers: set[str]) -> None:
    for answer in sorted(answers):
        print(f"  {sign} {answer[:300]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("own", type=Path)
    parser.add_argument("--files", type=int, default=20)
    parser.add_argument("--questions", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    arguments = parser.parse_args()
    root, generator = arguments.checkout.resolve(), random.Random(arguments.seed)
    options = ["--limit-results=0", "--limit-references=0", "-j=1"]
    own_index_options = [*options, f"--compile-commands-dir={arguments.own.resolve()}"]
    asked: Counter[str] = Counter()
    differing: Counter[str] = Counter()
    supersets: Counter[str] = Counter()

    with (
        Clangd(arguments.clangd, root, *options) as on_shards,
        Clangd(arguments.clangd, root, *own_index_options) as on_own_index,
    ):
        for file in generator.sample(project_sources(root), len(project_sources(root))):
            for clangd in (on_shards, on_own_index):
                clangd.open(file)
                clangd.wait_until_indexed()
            names = names_in(on_own_index, file)
            for _ in range(arguments.questions // arguments.files):
                kind = generator.choice(list(QUESTIONS))
                ask, kinds = QUESTIONS[kind]
                candidates = [name for name in names if not kinds or name.kind in kinds]
                if not candidates or asked.total() == arguments.questions:
                    continue
                name = generator.choice(candidates)
                if not is_of_checkout(on_own_index, root, name):
                    continue
                actual, expected = ask(on_shards, name), ask(on_own_index, name)
                if not actual >= expected:  # clangd may still be indexing the open file's headers.
                    time.sleep(2)
                    actual, expected = ask(on_shards, name), ask(on_own_index, name)
                asked[kind] += 1
                differing[kind] += not actual >= expected
                supersets[kind] += actual > expected
                if actual != expected:
                    print(f"{kind} of {name.text} at {file}:{name.line + 1} ({len(expected)})")
                    print_answers("+", actual - expected)
                    print_answers("-", expected - actual)
            for clangd in (on_shards, on_own_index):
                clangd.close(file)
            if asked.total() == arguments.questions:
                break
        print(f"clangd indexed {len(on_shards.indexed_units())} units in spite of cindex's shards")
    for kind, count in sorted(asked.items()):
        print(f"{kind:18} {count:4} asked, {supersets[kind]:3} supersets, {differing[kind]} other")
    share = 1 - differing.total() / asked.total()
    print(f"{share:.1%} of {asked.total()} answers are the same or a superset")


if __name__ == "__main__":
    main()
