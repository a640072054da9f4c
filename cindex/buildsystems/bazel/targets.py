"""Asks Bazel how the targets depend on each other. `bazel aquery` gave the sources and tests."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cindex.buildsystems.bazel.actions import repair_encoding
from cindex.buildsystems.bazel.client import BazelClient, query_expression
from cindex.model.targets import BuildGraph, BuildTarget, BuildTest

_NODE = r'"([^"\n]+?)(?: \(\w+\))?"'  # A label, and the hash of its configuration.
_NODE_OR_EDGE = re.compile(rf"^ *{_NODE}(?: -> {_NODE})?$", re.MULTILINE)
_MAIN_REPOSITORY = re.compile(r"^@@?(?=//)")


def read_bazel_graph(
    bazel: BazelClient,
    patterns: Sequence[str],
    sources_by_label: Mapping[str, Sequence[str]],
    test_labels: Sequence[str],
) -> BuildGraph | None:
    """Every rule is a target, because an alias or a header-only library passes a link on."""
    query = f"kind(rule, deps({query_expression(patterns)}))"
    options = ("--output=graph", "--nograph:factored", "--graph:node_limit=-1", "--keep_going")
    result = bazel.run("cquery", *options, "--noimplicit_deps", "--notool_deps", query)
    dependencies: dict[str, list[str]] = defaultdict(list)
    for label, dependency in _NODE_OR_EDGE.findall(repair_encoding(result.stdout)):
        dependencies[_name(label)] += [_name(dependency)] if dependency else []
    if not dependencies:
        return None
    targets = [BuildTarget(name, (), tuple(names)) for name, names in dependencies.items()]
    targets += (BuildTarget(_name(k), tuple(files), ()) for k, files in sources_by_label.items())
    tests = (BuildTest(name, (name,)) for name in map(_name, test_labels))
    return BuildGraph(tuple(targets), tuple(tests), "bazel")


def _name(label: str) -> str:
    return _MAIN_REPOSITORY.sub("", label)
