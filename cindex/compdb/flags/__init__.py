"""Translates the options of GCC, nvcc and MSVC to clang's, in three steps.

1. `invocation` finds the compiler in a command line.
2. `parsed_command` parses the compiler's arguments, with `gcc`, `nvcc`, `msvc` and their tables.
3. `clang_command` builds clang's flags. Only this step queries the toolchain, through
   `compiler_defaults`, `supported_flags`, `include_flags` and `cuda`.
"""
