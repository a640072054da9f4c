"""The compilers, CUDA toolkit and other programs that a project is built with."""
