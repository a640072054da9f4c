"""Keeps the compilation database and the index up to date while files change.

`events` collects the changed paths that pass `path_filter`. The loop in `watcher` reindexes a saved
file at once, and starts a refresh when `debounce` says so. A refresh is a whole build in a child
process (`refresh`, `messages`): events only trigger it, and the build finds what is stale.
`daemon` starts a watcher in the background, and `control` lets other commands talk to it.
"""
