"""Reads C and C++ files as text, without clang."""
