"""Reads the build graph that `cindex build` has recorded, in a form that is easy to compare."""

import os

from cindex.workspace.build_graph import read_build_graph
from cindex.workspace.checkout import Workspace


def recorded_targets(project):
    """Return the relative sources and the dependencies of each target, and the whole graph."""
    graph = read_build_graph(Workspace(project.root))
    targets = {
        name: ([os.path.relpath(source, project.root) for source in sources], list(dependencies))
        for name, sources, dependencies in graph.targets
    }
    return targets, graph
