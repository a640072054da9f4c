"""Which CUDA units get a second pass."""

from dataclasses import replace

from indexing import Indexer

from cindex.index import device
from cindex.index.store import Store

FIXTURE = """
    //- side.h
    //- math.h
    #include "side.h"
    #ifdef ON_DEVICE
    #endif
    //- a.cc
    #include "side.h"
    //- b.cc
    #include "math.h"
"""
SIDE = "//- side.h\n#ifdef __CUDA_ARCH__\n#define ON_DEVICE\n#endif\n"


def chosen(indexer):
    """The choice goes by text and includes alone, so it needs no CUDA."""
    entries = [replace(entry, flags=("-x", "cuda")) for entry in indexer.entries()]
    with Store.reading(indexer.context.workspace) as store:
        return [store.workspace.relative(unit.path) for unit in device.device_units(store, entries)]


def test_the_choice_follows_edits_and_scans_no_file_twice(project, monkeypatch):
    indexer = Indexer(project).write(FIXTURE)
    indexer.build()
    assert chosen(indexer) == []
    indexer.write(SIDE).build()
    assert chosen(indexer) == ["a.cc", "b.cc"]
    monkeypatch.delattr(device, "Outline")
    assert chosen(indexer) == ["a.cc", "b.cc"]


def test_an_edit_after_the_parse_is_not_remembered(project):
    indexer = Indexer(project).write(FIXTURE)
    indexer.build()
    chosen(indexer.write(SIDE))
    assert chosen(indexer.write(FIXTURE)) == []
