"""For each header of the checkout, a unit that really includes it, and what must precede it."""

import json
import os
from contextlib import suppress
from typing import TYPE_CHECKING

from cindex.commands import HeaderUse
from cindex.context import Context
from cindex.files import write_if_changed

if TYPE_CHECKING:
    from cindex.index.update import Indexed

_VERSION = 2


def header_uses(context: Context, indexed: "Indexed") -> list[HeaderUse]:
    """Worked out again only when the index has changed."""
    workspace = context.workspace
    record, excerpts = workspace.state / "header-uses.json", workspace.state / "excerpts"
    key = [_VERSION, str(workspace.root), indexed.generation]
    with suppress(OSError, ValueError, LookupError, TypeError):  # Absent or damaged.
        stored = json.loads(record.read_bytes())
        if stored["key"] == key and all(map(os.path.exists, stored["excerpts"])):
            return [HeaderUse(*use) for use in stored["uses"]]
    from cindex.index.donors.survey import Survey  # Not needed when nothing has changed.

    survey = Survey.of(workspace, indexed.entries, excerpts)
    for path, text in survey.excerpts.items():
        write_if_changed(path, os.fsencode(text))
    for stale in set(excerpts.glob("before-*.h")) - survey.excerpts.keys():
        stale.unlink()
    stored = {"key": key, "uses": survey.uses, "excerpts": list(map(str, survey.excerpts))}
    write_if_changed(record, json.dumps(stored).encode())
    return survey.uses
