"""Merges cindex's settings into an editor's files, and removes them again for `cindex clean`."""

import codecs
import difflib
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, decode_text
from cindex.base.report import Reporter
from cindex.base.state_files import read_state_file, write_state_file
from cindex.editors.jsonc import JsoncDocument, JsoncError
from cindex.editors.merge import ThreeWayMerge
from cindex.workspace.checkout import Workspace

_MAX_FILE_SIZE = 2**20
_LUA_BEGIN = "-- cindex: begin. This block is rewritten; add your own outside."
_LUA_END = "-- cindex: end"
_LUA_BLOCK = re.compile(rf"^-- cindex: begin.*?^{_LUA_END}(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_NO_FINAL_NEWLINE = "\n\\ No newline at end of file\n"
_LINE = re.compile(r".*\n|.+")  # `splitlines` would also split at form feeds; patch does not.


class _MergedFile(Struct):
    """What cindex has added to a JSON file. Empty for a Lua file, where comments mark the code."""

    owned_values: dict[str, Any] = field(name="ours", default_factory=dict)
    created_by_cindex: bool = field(name="is_new", default=False)


class _EditorState(Struct):
    files: dict[str, _MergedFile]


class EditorChanges:
    """Pending changes to editor files, which are named relative to the checkout.

    Nothing is written before `apply`, so an error in one file leaves all of them unchanged.
    """

    def __init__(self, workspace: Workspace, report: Reporter) -> None:
        self._workspace, self._report = workspace, report
        self._state_file = workspace.state / "editors.json"
        # Without a readable state file every value counts as the user's, so none is lost.
        self._state = read_state_file(self._state_file, _EditorState) or _EditorState({})
        self._old_and_new_text: dict[str, tuple[str, str]] = {}

    def existing_json(self, name: str) -> dict[str, Any]:
        with suppress(JsoncError):  # `merge_json` reports the error.
            if isinstance(value := JsoncDocument(self._read(name)).get(), dict):
                return value
        return {}

    def merge_json(self, name: str, wanted: dict[str, Any]) -> None:
        path = self._workspace.root / name
        old_text = self._read(name)
        record = self._state.files.get(name, _MergedFile())
        # Never remove `version`, even if cindex wrote it: the user's entries need it too.
        previous = {key: value for key, value in record.owned_values.items() if key != "version"}
        try:
            document = JsoncDocument(old_text)
            merge = ThreeWayMerge(document)
            owned_values = merge.run(previous, wanted)
        except JsoncError as error:
            raise CindexError(
                f"{path}:{error.line}: {error}.",
                f"Nothing was changed. Correct line {error.line}, and run the command again.",
            ) from error
        for conflict in merge.conflicts:
            location = f"{name}:{document.line_of(conflict)}"
            self._report.say(f"{location}: kept your value; remove it to get cindex's")
        created = record.created_by_cindex or not path.exists()
        # Remove a file that cindex created once it has no settings, and no comment (no slash).
        is_empty = document.get().keys() <= {"version"} and "/" not in document.text
        self._old_and_new_text[name] = old_text, "" if created and is_empty else document.text
        self._state.files[name] = _MergedFile(owned_values, created)

    def merge_lua(self, name: str, code: str) -> None:
        """Put `code` between cindex's markers. Empty code removes the markers too."""
        old_text = self._read(name)
        block = f"{_LUA_BEGIN}\n{code}{_LUA_END}\n" if code else ""
        if "\r\n" in old_text:
            block = block.replace("\n", "\r\n")
        new_text, replaced = _LUA_BLOCK.subn(lambda _: block, old_text, count=1)
        # A new block goes first: Lua allows nothing after a `return`, and later settings win.
        self._old_and_new_text[name] = old_text, new_text if replaced else block + old_text
        self._state.files[name] = _MergedFile()

    def remove_owned_settings(self) -> None:
        for name in list(self._state.files):
            if not (self._workspace.root / name).exists():
                continue
            try:
                if name.endswith(".lua"):
                    self.merge_lua(name, "")
                else:
                    self.merge_json(name, {})
            except CindexError as error:
                self._report.warn(f"{name} is left as it is: {error.cause}")

    def unified_diff(self) -> str:
        diff: list[str] = []
        for name, texts in self._old_and_new_text.items():
            old_lines, new_lines = map(_LINE.findall, texts)
            diff += difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}")
        return "".join(line if line.endswith("\n") else line + _NO_FINAL_NEWLINE for line in diff)

    def apply(self) -> None:
        changed = {name: new for name, (old, new) in self._old_and_new_text.items() if new != old}
        for name, text in changed.items():
            self._write_or_remove(self._real_path(name), text)
            self._report.say(f"{'Wrote' if text else 'Removed'} {name}")
        if self._old_and_new_text and not changed:
            self._report.say(f"Nothing to change in {', '.join(self._old_and_new_text)}")
        write_state_file(self._state_file, self._state)

    def _real_path(self, name: str) -> Path:
        path = os.path.realpath(self._workspace.root / name)
        if not self._workspace.contains(path):
            raise CindexError(
                f"{name} leads to {path}, and cindex writes only inside the checkout.",
                "Replace the symbolic link with a copy.",
            )
        return Path(path)

    def _read(self, name: str) -> str:
        path = self._real_path(name)
        if not path.exists():
            return ""
        if not path.is_file() or path.stat().st_size > _MAX_FILE_SIZE:
            raise CindexError(f"{path} is not a file of at most 1 MB.", "Correct or remove it.")
        return decode_text(path.read_bytes())

    def _write_or_remove(self, path: Path, text: str) -> None:
        """Empty text removes the file. Otherwise the file keeps its encoding and permissions."""
        if not text:
            path.unlink()
            if path.parent != self._workspace.root and not any(path.parent.iterdir()):
                path.parent.rmdir()
            return
        old_content = path.read_bytes() if path.exists() else b""
        encoding = json.detect_encoding(old_content)
        if old_content.startswith(codecs.BOM_UTF16_BE):  # "utf-16" would write the native order.
            encoding = "utf-16-be"
            text = f"\ufeff{text}"
        with atomic_replacement(path) as temporary:
            temporary.write_bytes(text.encode(encoding, "surrogateescape"))
            if path.exists():
                shutil.copymode(path, temporary)


def remove_editor_settings(workspace: Workspace, report: Reporter) -> None:
    """Remove what cindex added and the user has not edited. The caller holds the workspace lock."""
    changes = EditorChanges(workspace, report)
    changes.remove_owned_settings()
    changes.apply()
