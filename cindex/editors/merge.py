"""A three-way merge into a JSON document: what we wrote before, what we want, and what is there.

A value is changed or removed only while it is still what we wrote. All else is the user's.
"""

from collections.abc import Iterator
from typing import Any

from cindex.editors.jsonc import Document, Malformed, Route

# Lists that both we and the user add to, each with the key that tells its objects apart.
_SHARED_LISTS = {
    "configurations": "name",
    "compounds": "name",
    "tasks": "label",
    "configurePresets": "name",
    "buildPresets": "name",
    "recommendations": "",
    "clangd.arguments": "",
}
_ABSENT: Any = object()


class Merge:
    def __init__(self, document: Document) -> None:
        self._document = document
        self.kept: list[Route] = []
        """Where the user has another value than we want."""

    def run(self, before: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
        """Give what counts as ours from now on: `wanted`, less what the user already had."""
        self._require((), dict, "an object")
        ours = self._container((), before, wanted, shared=None)
        return dict(ours)

    def _container(self, route: Route, before: Any, wanted: Any, shared: str | None) -> Any:
        """An object, or a shared list."""
        earlier, later = dict(_items(before, shared)), dict(_items(wanted, shared))
        for name in reversed(earlier):
            if name not in later and (step := self._find(route, name, shared)) is not None:
                self._withdraw((*route, step), earlier[name], is_entry=shared is not None)
        ours = {}
        for name, value in later.items():
            if (step := self._find(route, name, shared)) is None:
                self._document.add(route, value, name if shared is None else None)
                ours[name] = value
            else:
                ours[name] = self._value((*route, step), earlier.get(name, _ABSENT), value)
        ours = {name: value for name, value in ours.items() if value is not _ABSENT}
        if shared is None:
            return ours
        return [{shared: name, **value} if shared else value for name, value in ours.items()]

    def _value(self, route: Route, before: Any, wanted: Any) -> Any:
        current, shared = self._document.get(route), _shared_key(route)
        if shared is not None:
            self._require(route, list, "a list")
        if shared is not None or (isinstance(current, dict) and isinstance(wanted, dict)):
            is_alike = isinstance(before, type(wanted))
            ours = self._container(route, before if is_alike else type(wanted)(), wanted, shared)
            return ours or _ABSENT
        if current == before:
            if current != wanted:
                self._document.replace(route, wanted)
            return wanted
        if current != wanted and route != ("version",):
            self.kept.append(route)
        return before

    def _withdraw(self, route: Route, before: Any, is_entry: bool) -> None:
        """An entry that the user has edited stays whole."""
        current = self._document.get(route)
        if current == before and not self._document.has_comments(route):
            self._document.remove(route)
        elif not is_entry and isinstance(current, dict | list) and type(current) is type(before):
            shared = _shared_key(route)
            if shared is not None or isinstance(current, dict):
                self._container(route, before, type(before)(), shared)

    def _find(self, route: Route, name: str, shared: str | None) -> str | int | None:
        current = self._document.get(route)
        if shared is None:
            return name if name in current else None
        return next((at for at, each in enumerate(current) if _name(each, shared) == name), None)

    def _require(self, route: Route, kind: type, described: str) -> None:
        if not isinstance(self._document.get(route), kind):
            what = f"`{route[-1]}`" if route else "the file"
            raise Malformed(self._document.line_of(route), f"{what} must be {described}")


def _shared_key(route: Route) -> str | None:
    return _SHARED_LISTS.get(str(route[0])) if len(route) == 1 else None


def _items(container: Any, shared: str | None) -> Iterator[tuple[str, Any]]:
    if shared is None:
        yield from container.items()
    else:
        yield from ((_name(each, shared), each) for each in container)


def _name(item: object, key: str) -> str:
    """Of a word such as `--option=value`, the option."""
    return str(item.get(key)) if isinstance(item, dict) else str(item).partition("=")[0].lower()
