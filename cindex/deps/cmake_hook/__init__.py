"""Intercepts the downloads and clones of a project while CMake configures it.

`hook.cmake` wraps the commands that use the network, and sends each call through `exchange`.
`responder` parses the call with `declarations`, and replies with CMake code that uses the cache.
`saved_dependencies` remembers the declared dependencies for the next run.
"""
