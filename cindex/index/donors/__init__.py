"""For each header of the checkout, a unit that really includes it, and what must precede it."""

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from cindex.commands import Entry, HeaderUse
from cindex.context import Context
from cindex.files import write_if_changed
from cindex.index.store import Store
from cindex.workspace.folder import Workspace

if TYPE_CHECKING:
    from cindex.index.update import Indexed

_VERSION = 2


def header_uses(context: Context, indexed: "Indexed") -> list[HeaderUse]:
    """Worked out again only when the index has changed."""
    workspace = context.workspace
    record = workspace.state / "header-uses.json"
    key = [_VERSION, str(workspace.root), indexed.generation]
    with suppress(OSError, ValueError, LookupError, TypeError):  # Absent or damaged.
        stored = json.loads(record.read_bytes())
        if stored["key"] == key and all(map(os.path.exists, stored["excerpts"])):
            return [HeaderUse(*use) for use in stored["uses"]]
    uses, written = _survey(workspace, indexed.entries)
    write_if_changed(record, json.dumps({"key": key, "uses": uses, "excerpts": written}).encode())
    return uses


def _survey(workspace: Workspace, entries: list[Entry]) -> tuple[list[HeaderUse], list[str]]:
    """The uses, and the paths of the excerpts that they name."""
    from cindex.index.donors.memo import Memo  # Neither is needed when nothing has changed.
    from cindex.index.donors.survey import Survey

    memo, folder = workspace.state / "header-survey.memo", workspace.state / "excerpts"
    with Store.reading(workspace) as store:
        survey = Survey(store, entries, folder, Memo.read(memo))
    for path, content in survey.new_excerpts.items():
        write_if_changed(path, content)
    for path in folder.glob("before-*.h"):
        if str(path) not in survey.memo.excerpts:
            path.unlink()
    survey.memo.write(memo)
    return list(survey.memo.uses.values()), list(survey.memo.excerpts)
