"""Finds the checkout that the arguments name. Not in `options`, which is slow to import."""

from argparse import Namespace
from pathlib import Path

from cindex.workspace.checkout import Workspace


def find_workspace(arguments: Namespace) -> Workspace:
    """`-C DIR`, and `build`'s SOURCE relative to it, or else the nearest checkout."""
    named = [part for part in (arguments.checkout, getattr(arguments, "source", None)) if part]
    return Workspace.at(Path(*named)) if named else Workspace.nearest(Path.cwd())
