"""Runs a program under a debugger in the terminal, for `cindex debug`.

`python` runs scripts. `cuda` builds one file with `nvcc_flags`, and `cmake_targets` builds an
executable with `cmake_options`. `gdb` then starts the debugger with the locations from
`breakpoints` and `kernels`, and `session` gives it the terminal. `scripts` run inside gdb or the
user's Python.
"""
