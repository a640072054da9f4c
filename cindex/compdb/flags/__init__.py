"""Translates the options of GCC, nvcc and MSVC to clang's."""
