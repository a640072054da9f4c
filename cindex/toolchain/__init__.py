"""Finds and probes the programs that build a project, on the host that has the toolchain.

`compilers` covers C and C++ compilers, `cuda` and `cuda_choices` the CUDA toolkit, `programs`
cmake and ninja, and `python` the project's Python interpreter.
"""
