"""Brings the store up to date with a list of compile commands.

`update` is the entry point. `invalidation` finds the stored parses that are out of date. If they
are many, `reuse` may replace the index with that of another branch or worktree. `parsing` has
`scheduler` run new parses in the workers, in the order of `work_queue`. A
`ParseStrategy` decides how each unit is parsed: on its own (`strategy`), or on top of shared
precompiled headers (`cxx/pch/`). `recorder` stores the results. `cluster/` runs the parses on a
Dask cluster instead of the local workers.

Three modules shorten a wait. `quick_reindexer` gives the watcher provisional results for a file
that was just saved. `early_parses` starts an edited source's parse before its precompiled header is
chosen. `likely_sources` finds the sources that a query waits for during a build.
"""
