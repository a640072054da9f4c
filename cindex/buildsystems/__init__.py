"""Gets a checkout's raw compile commands from its build system, without building the project.

`protocol` defines `BuildSystem`, and `detection` picks the implementation for a checkout: `cmake`,
`bazel`, `make`, `from_file` or `bare_directory`. `wheels` supplies the flags of Python packages.
`graph_recording` stores the targets and tests that the `targets` module of a build system finds.
"""
