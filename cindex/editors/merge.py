"""Merges cindex's settings into a JSON document that the user also edits.

The merge compares three versions: the values that cindex wrote in its last run (`previous`), the
values that it would write now (`wanted`), and the document. A value is changed or removed only
if the document still holds what cindex wrote. Every other value belongs to the user.
"""

from typing import Any

from cindex.editors.jsonc import JsoncDocument, JsoncError, JsonPath

# The top-level lists that both cindex and the user add to, each with the key that identifies its
# objects, or None for a list of strings. Any other list is compared and replaced as a whole.
_SHARED_LISTS = {
    "configurations": "name",
    "compounds": "name",
    "tasks": "label",
    "inputs": "id",
    "configurePresets": "name",
    "buildPresets": "name",
    "recommendations": None,
    "clangd.arguments": None,
}
_NOT_OWNED: Any = object()
"""Takes the place of a value that cindex has not written."""


class ThreeWayMerge:
    def __init__(self, document: JsoncDocument) -> None:
        self._document = document
        self.conflicts: list[JsonPath] = []
        """Where the user's value was kept although cindex wanted a different value."""

    def run(self, previous: dict[str, Any], wanted: dict[str, Any]) -> dict[str, Any]:
        """Edit the document. Return the values that cindex now owns: the next run's `previous`."""
        self._require_type((), dict, "an object")
        return dict(self._merge_members((), previous, wanted))

    def _merge_members(self, path: JsonPath, previous: Any, wanted: Any) -> Any:
        """Merge an object or a shared list, and return the part of it that cindex owns."""
        old_members, new_members = _members_by_name(path, previous), _members_by_name(path, wanted)
        for name in reversed(old_members):
            if name not in new_members and (member := self._find_member(path, name)):
                self._remove_if_unedited(member, old_members[name])
        owned = {}
        for name, value in new_members.items():
            if member := self._find_member(path, name):
                value = self._merge_value(member, old_members.get(name, _NOT_OWNED), value)
            else:
                self._document.append(path, value, key=None if _is_shared_list(path) else name)
            if value is not _NOT_OWNED:
                owned[name] = value
        if not _is_shared_list(path):
            return owned
        # Record each object's name even if the user wrote it, so the next run can find the object.
        if key := _SHARED_LISTS[str(path[0])]:
            return [{key: name, **value} for name, value in owned.items()]
        return list(owned.values())

    def _merge_value(self, path: JsonPath, previous: Any, wanted: Any) -> Any:
        """Merge a value that the document has, and return the part of it that cindex owns."""
        current = self._document.get(path)
        if _is_shared_list(path):
            self._require_type(path, list, "a list")
        if _is_shared_list(path) or (isinstance(current, dict) and isinstance(wanted, dict)):
            if not isinstance(previous, type(wanted)):
                previous = type(wanted)()  # An empty dict or list: cindex owns no member yet.
            return self._merge_members(path, previous, wanted) or _NOT_OWNED
        if current == previous:
            if current != wanted:
                self._document.replace(path, wanted)
            return wanted
        if current != wanted and path != ("version",):  # Any schema version of the user's is fine.
            self.conflicts.append(path)
        return previous

    def _remove_if_unedited(self, path: JsonPath, previous: Any) -> None:
        """Remove a value that cindex no longer wants, or the unedited members of that value."""
        current = self._document.get(path)
        if current == previous and not self._document.has_comments(path):
            self._document.remove(path)
            return
        if _is_shared_list(path[:-1]) or type(current) is not type(previous):
            return  # A task or a launch that the user has edited stays whole.
        if isinstance(current, dict) or (isinstance(current, list) and _is_shared_list(path)):
            self._merge_members(path, previous, wanted=type(previous)())

    def _find_member(self, path: JsonPath, name: str) -> JsonPath | None:
        container = self._document.get(path)
        if not _is_shared_list(path):
            return (*path, name) if name in container else None
        names = [_element_name(path, element) for element in container]
        return (*path, names.index(name)) if name in names else None

    def _require_type(self, path: JsonPath, expected: type, description: str) -> None:
        if not isinstance(self._document.get(path), expected):
            subject = f"`{path[-1]}`" if path else "the file"
            raise JsoncError(self._document.line_of(path), f"{subject} must be {description}")


def _is_shared_list(path: JsonPath) -> bool:
    return len(path) == 1 and path[0] in _SHARED_LISTS


def _members_by_name(path: JsonPath, container: Any) -> dict[str, Any]:
    if _is_shared_list(path):
        return {_element_name(path, element): element for element in container}
    return dict(container)


def _element_name(list_path: JsonPath, element: object) -> str:
    """What identifies an element of a shared list. For `--option=value`, that is `--option`."""
    if isinstance(element, dict):
        return str(element.get(_SHARED_LISTS[str(list_path[0])]))
    return str(element).partition("=")[0].lower()
