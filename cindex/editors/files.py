"""The changes to an editor's files: all worked out first, so that a fault in one changes none."""

import codecs
import difflib
import json
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from cindex.base.errors import CindexError
from cindex.base.files import atomic_replacement, decode_text, write_if_changed
from cindex.base.report import Reporter
from cindex.editors.jsonc import Document, Malformed
from cindex.editors.merge import Merge
from cindex.workspace.checkout import Workspace

_FORMAT = 1
_LARGEST_FILE = 2**20
_BEGIN, _END = "-- cindex: begin. This block is rewritten; add your own outside.", "-- cindex: end"
_BLOCK = re.compile(rf"^-- cindex: begin.*?^{_END}(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)
_LINE = re.compile(r".*\n|.+")  # As patch sees them: `splitlines` also cuts at a form feed.


class EditorChanges:
    def __init__(self, workspace: Workspace, report: Reporter) -> None:
        self._workspace, self._report = workspace, report
        self._ledger_file = workspace.state / "editors.json"
        self._ledger = _read_ledger(self._ledger_file)
        self._texts: dict[str, tuple[str, str]] = {}
        """Each file's text before and after."""

    def current(self, name: str) -> dict[str, Any]:
        with suppress(Malformed):  # Reported by the merge.
            if isinstance(value := Document(self._read(name)).get(), dict):
                return value
        return {}

    def merge_json(self, name: str, wanted: dict[str, Any]) -> None:
        old, record = self._read(name), self._ledger.get(name, {})
        try:
            document = Document(old)
            merge = Merge(document)
            # The rest of the file can't do without a version, even one that we put there.
            before = {key: v for key, v in record.get("ours", {}).items() if key != "version"}
            ours = merge.run(before, wanted)
        except Malformed as fault:
            raise CindexError(
                f"{self._workspace.root / name}:{fault.line}: {fault}.",
                f"Nothing was changed. Correct line {fault.line}, and run the command again.",
            ) from fault
        for route in merge.kept:
            place = f"{name}:{document.line_of(route)}"
            self._report.say(f"{place}: kept your value; remove it to get cindex's")
        is_new = record.get("is_new", False) or not (self._workspace.root / name).exists()
        is_spent = is_new and document.get().keys() <= {"version"} and "/" not in document.text
        self._texts[name] = old, "" if is_spent else document.text
        self._ledger[name] = {"ours": ours, "is_new": is_new}

    def merge_lua(self, name: str, block: str) -> None:
        """The block goes first: Lua allows nothing after a `return`, and later settings win."""
        old = self._read(name)
        marked = f"{_BEGIN}\n{block}{_END}\n" if block else ""
        marked = marked.replace("\n", "\r\n") if "\r\n" in old else marked
        new, found = _BLOCK.subn(lambda _: marked, old, count=1)
        self._texts[name] = old, new if found else marked + old
        self._ledger[name] = {}

    def withdraw(self) -> None:
        for name in list(self._ledger):
            try:
                if not (self._workspace.root / name).exists():
                    continue
                if name.endswith(".lua"):
                    self.merge_lua(name, "")
                else:
                    self.merge_json(name, {})
            except CindexError as error:
                self._report.warn(f"left as it is: {error.cause}")

    def difference(self) -> str:
        lines = (
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for name, (old, new) in self._texts.items()
            for line in difflib.unified_diff(
                _LINE.findall(old), _LINE.findall(new), f"a/{name}", f"b/{name}"
            )
        )
        return "".join(lines)

    def carry_out(self) -> None:
        changed = {name: new for name, (old, new) in self._texts.items() if new != old}
        for name, text in changed.items():
            self._write(self._real_path(name), text)
            self._report.say(f"{'Wrote' if text else 'Removed'} {name}")
        if self._texts and not changed:
            self._report.say(f"Nothing to change in {', '.join(self._texts)}")
        ledger = {"version": _FORMAT, "files": self._ledger}
        write_if_changed(self._ledger_file, json.dumps(ledger).encode())

    def _real_path(self, name: str) -> Path:
        path = os.path.realpath(self._workspace.root / name)
        if not self._workspace.contains(path):
            raise CindexError(
                f"{name} leads to {path}, and cindex writes only inside the checkout.",
                "Put a copy in place of the link.",
            )
        return Path(path)

    def _read(self, name: str) -> str:
        path = self._real_path(name)
        if not path.exists():
            return ""
        if not path.is_file() or path.stat().st_size > _LARGEST_FILE:
            raise CindexError(f"{path} is not a file of at most 1 MB.", "Correct or remove it.")
        return decode_text(path.read_bytes())

    def _write(self, path: Path, text: str) -> None:
        """In the encoding, and with the permissions, that the file had."""
        if not text:
            path.unlink()
            if path.parent != self._workspace.root and not any(path.parent.iterdir()):
                path.parent.rmdir()
            return
        old = path.read_bytes() if path.exists() else b""
        encoding = json.detect_encoding(old)
        if old.startswith(codecs.BOM_UTF16_BE):  # Plain UTF-16 is written in this machine's order.
            encoding, text = "utf-16-be", f"\ufeff{text}"
        with atomic_replacement(path) as temporary:
            temporary.write_bytes(text.encode(encoding, "surrogateescape"))
            if path.exists():
                shutil.copymode(path, temporary)


def remove_editor_settings(workspace: Workspace, report: Reporter) -> None:
    """Take out what we added and the user has not edited. The caller holds the lock."""
    plan = EditorChanges(workspace, report)
    plan.withdraw()
    plan.carry_out()


def _read_ledger(path: Path) -> dict[str, dict[str, Any]]:
    with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
        stored = json.loads(path.read_bytes())
        records = stored["files"].items()
        if stored["version"] == _FORMAT:
            return {name: each for name, each in records if isinstance(each.get("ours", {}), dict)}
    return {}  # Everything then counts as the user's, which loses nothing.
