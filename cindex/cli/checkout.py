"""Finds the checkout that the arguments name. Not in `options`, which is slow to import."""

from argparse import Namespace
from pathlib import Path

from cindex.workspace.checkout import Workspace


def find_workspace(arguments: Namespace) -> Workspace:
    """`-C DIR`, and `build`'s SOURCE relative to it, or else the nearest checkout.

    The workspace is that of the configuration which `--config` names.
    """
    named = [part for part in (arguments.checkout, getattr(arguments, "source", None)) if part]
    workspace = Workspace.at(Path(*named)) if named else Workspace.nearest(Path.cwd())
    configuration = getattr(arguments, "config", None)
    return workspace if configuration is None else workspace.with_configuration(configuration)
