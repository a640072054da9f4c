"""Brings the store up to date with a list of compile commands.

`update` is the entry point. `invalidation` finds the stored parses that are out of date, and
`scheduler` runs new parses in the workers. A `ParseStrategy` decides how each unit is parsed: on
its own (`strategy`), or on top of shared precompiled headers (`cxx/pch/`). `recorder` stores the
results. `quick_reindexer` gives the watcher provisional results for a file that was just saved.
`early_parses` starts an edited source's parse while its precompiled header is still being chosen.
`work_queue` orders the parses, and `likely_sources` finds those that a query waits for.
`cluster/` runs the parses on a Dask cluster instead of the local workers.
"""
