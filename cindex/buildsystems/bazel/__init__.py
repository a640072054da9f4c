"""Gets compile commands from Bazel, and has Bazel generate the files that those commands read.

`project` implements `BuildSystem` and caches the results. `client` runs Bazel, `actions` turns its
action graph into commands, and `inputs` finds what the cached results depend on.
"""
