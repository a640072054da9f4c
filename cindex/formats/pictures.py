"""Writes results as a graph, in the languages of Graphviz and Mermaid.

An arrow leads from a caller to its callee, from a file to what it includes, from a class to its
base, and from a user to what it uses. It is dashed unless the relation is certain.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise

from cindex.api import OperatorStep, SymbolDescription, SymbolLocation

_ARROW_TO_PARENT = ("callers", "includers", "impact")


class Graph:
    def __init__(self, roots: Mapping[str, str] = {}) -> None:
        self.labels = dict(roots)
        self.roots = set(roots)
        self.edges: dict[tuple[str, str], str] = {}
        """Each has its `via`, or "" if any of its calls is certain."""

    def add_edge(self, source: str, target: str, via: str | None) -> None:
        self.edges[source, target] = (self.edges.get((source, target), via) and via) or ""

    def numbered(self) -> tuple[dict[str, str], list[tuple[str, str, str]]]:
        """Short names for the nodes, and the edges between the nodes that no filter has hidden."""
        names = {key: f"n{number}" for number, key in enumerate(self.labels)}
        edges = ((names.get(a), names.get(b), via) for (a, b), via in self.edges.items())
        return names, [(a, b, via) for a, b, via in edges if a and b]


def graph_of(
    query: str,
    results: Iterable[SymbolLocation | SymbolDescription],
    roots: Mapping[str, str],
    hierarchy: Sequence[tuple[str, str]] = (),
) -> Graph:
    graph = Graph({} if query == "path" else roots)
    for each in results:
        node = each.id or each.name
        graph.labels.setdefault(node, each.name)
        if query == "refs":
            user = each.container or each.file.rpartition("/")[2]
            graph.labels.setdefault(user, user)
            graph.add_edge(user, node, each.via)
        elif isinstance(each, SymbolLocation) and each.parent and not hierarchy:
            ends = (node, each.parent) if query in _ARROW_TO_PARENT else (each.parent, node)
            graph.add_edge(*ends, each.via)
    for derived, base in hierarchy:
        graph.add_edge(derived, base, None)
    if graph.edges and query != "impact":  # A class's name also stands for its constructors.
        for unconnected in graph.roots.difference(*graph.edges):
            del graph.labels[unconnected]
    return graph


def graph_of_steps(steps: Sequence[OperatorStep]) -> Graph:
    """Python and its bindings lead to each schema, a schema to its parts, and those to kernels."""
    graph, keys = Graph(), [f"{number}" for number in range(len(steps))]
    graph.labels = {key: step.describe() for key, step in zip(keys, steps, strict=True)}
    python = [key for key, step in zip(keys, steps, strict=True) if step.role == "python"]
    for caller, callee in pairwise(python):
        graph.add_edge(caller, callee, None)
    last = {"python": python[-1]} if python else {}
    for key, step in zip(keys, steps, strict=True):
        above = {
            "binding": ("python",),
            "schema": ("python",),
            "kernel": ("registration", "schema", "binding", "python"),
        }.get(step.role, ("schema", "python"))
        if step.role != "python" and (parent := next(filter(None, map(last.get, above)), None)):
            graph.add_edge(parent, key, step.via)
        last[step.role] = last.get("python", key) if step.role == "python" else key
        if step.role == "schema":
            last.pop("registration", None)
    return graph


def dot_lines(graph: Graph) -> Iterator[str]:
    names, edges = graph.numbered()
    yield "digraph cindex {"
    yield "  rankdir=LR;"
    yield "  node [shape=box];"
    for key, label in graph.labels.items():
        # Graphviz reads entities such as `&lt;` in any label, and escapes such as `\N`.
        text = re.sub(r'["\\]', r"\\\g<0>", _on_one_line(label)).replace("&", "&amp;")
        yield f'  {names[key]} [label="{text}"{", style=bold" if key in graph.roots else ""}];'
    for source, target, via in edges:
        yield f"  {source} -> {target}" + (f' [style=dashed, label="{via}"];' if via else ";")
    yield "}"


def mermaid_lines(graph: Graph) -> Iterator[str]:
    names, edges = graph.numbered()
    yield "flowchart LR"
    for key, label in graph.labels.items():
        # Mermaid reads a label as HTML and as Markdown, so punctuation goes in as entity codes.
        text = re.sub(r"[^\w :./,]|\b_|_\b", lambda each: f"#{ord(each[0])};", _on_one_line(label))
        yield f'  {names[key]}["{text or " "}"]'
    for source, target, via in edges:
        yield f"  {source} -.->|{via}| {target}" if via else f"  {source} --> {target}"


def _on_one_line(label: str) -> str:
    """A file's name can have any bytes, but both languages need valid text."""
    return re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", label)
