"""For each header of the checkout, a unit that really includes it, and what must precede it."""

import os
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from cindex.base.files import changed_at, write_if_changed
from cindex.base.state_files import read_record, write_record
from cindex.context import Context
from cindex.model.commands import CompileCommand, HeaderContext
from cindex.store.database import Store
from cindex.store.files import all_files
from cindex.workspace.checkout import Workspace

if TYPE_CHECKING:
    from cindex.indexer.update import IndexResult
    from cindex.outputs.headers.cache import Memo


def header_contexts(context: Context, indexed: "IndexResult") -> list[HeaderContext]:
    """Worked out again only when the index has changed."""
    workspace = context.workspace
    record, key = workspace.state / "header-uses", [str(workspace.root), indexed.generation]
    stored = read_record(record)
    if stored.get("key") == key and all(map(os.path.exists, stored["excerpts"])):
        return [HeaderContext(*use) for use in stored["uses"]]
    memo = _survey(workspace, indexed.entries)
    uses, is_sure = list(memo.uses.values()), all(memo.files.values())
    write_record(record, {"key": is_sure and key, "uses": uses, "excerpts": list(memo.excerpts)})
    return uses


def _survey(workspace: Workspace, entries: list[CompileCommand]) -> "Memo":
    from cindex.outputs.headers.cache import Memo  # Neither is needed when nothing has changed.
    from cindex.outputs.headers.context_builder import HeaderContextBuilder

    memo, directory = workspace.state / "header-survey", workspace.state / "excerpts"
    with Store.reading(workspace) as store:
        started = time.time_ns()
        survey = HeaderContextBuilder(store, entries, directory, Memo.read(memo))
        survey.memo.files.update(dict.fromkeys(_unlike_their_facts(store, started), ""))
    for path, content in survey.new_excerpts.items():
        write_if_changed(path, content)
    for path in directory.glob("before-*.h"):
        if str(path) not in survey.memo.excerpts:
            path.unlink()
    survey.memo.write(memo)
    return survey.memo


def _unlike_their_facts(store: Store, since: int) -> Iterator[int]:
    """The survey reads text from the disk, which may not have been what the index was made of."""
    for file in all_files(store):
        if file.digest and (changed_at(file.path) >= since or file.differs_from_disk()):
            yield file.id
