"""Bazel projects: their compile actions, and the generated files that those read."""
