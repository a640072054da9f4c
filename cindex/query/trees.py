"""Repeats a query on its own results, to make a tree of callers, callees or includers."""

from collections.abc import Callable, Iterator

from cindex.query.results import SymbolLocation

_Expand = Callable[[SymbolLocation], list[SymbolLocation]]


class _Node:
    __slots__ = ("children", "parent", "result")

    def __init__(self, result: SymbolLocation, parent: "_Node | None") -> None:
        self.result, self.parent = result, parent
        self.children: list[_Node] = []

    def closes_cycle(self) -> bool:
        node: _Node | None = self
        while node and node.result.parent != self.result.id:
            node = node.parent
        return node is not None


def grow_tree(
    first_level: list[SymbolLocation], expand: _Expand, depth: int, limit: int
) -> tuple[list[SymbolLocation], bool]:
    """The results, each followed by its subtree, and whether `limit` has left some out.

    The tree grows level by level. So a symbol is expanded where it is nearest to the root, and a
    limit cuts the deepest results. The results of the first level must have their `parent`.
    """
    top = level = [_Node(each, None) for each in first_level[:limit]]
    room, is_cut = limit - len(top), len(first_level) > limit
    roots = {each.parent for each in first_level}
    expanded: dict[str, _Node] = {}
    for number in range(2, depth + 1):
        following: list[_Node] = []
        for node in level:
            if is_cut or not (id := node.result.id) or id in expanded or id in roots:
                continue
            expanded[id], found = node, expand(node.result)
            node.children = [_Node(r._replace(depth=number, parent=id), node) for r in found[:room]]
            is_cut, room = len(found) > room, room - len(node.children)
            following += node.children
        if not (level := following):
            break

    def marked(node: _Node) -> SymbolLocation:
        first = expanded.get(node.result.id or "")
        if node.result.id and node.closes_cycle():
            return node.result._replace(repeats="cycle")
        is_shown = node.result.id in roots or (first and first is not node and first.children)
        return node.result._replace(repeats="subtree") if is_shown else node.result

    return list(map(marked, _in_preorder(top))), is_cut


def _in_preorder(top: list[_Node]) -> Iterator[_Node]:
    pending = top[::-1]
    while pending:
        yield (node := pending.pop())
        pending += node.children[::-1]
