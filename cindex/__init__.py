"""One command from a C, C++ or CUDA checkout to a compilation database and a symbol index."""

__version__ = "0.2.0"
