"""The parsers for aquery output and wheel descriptions never crash on damaged input."""

import json

import pytest
from fuzzing import assert_usable, copy_to, fuzz

from cindex.buildsystems.bazel import actions
from cindex.buildsystems.wheels.catalogue import known_wheels

ACTIONS = {
    "targets": [{"id": 1, "label": "//a:é"}],
    "actions": [
        {"targetId": 1, "arguments": ["cc", "-Iexternal/z", "-c", "a.c", "-o", "bazel-out/host/a"]},
        {"targetId": 1, "arguments": ["cc", "@bazel-out/a.params"]},
    ],
}
WHEEL = {"version": 1, "module": "flow", "includes": ["flow/"], "ask": ["x"], "ownTree": ["flow"]}


def read_actions(text, file):
    graph = actions.parse_action_graph(text)
    graph.uses_parameter_files()
    for each in actions.compile_actions(graph, actions.BazelDirectories("/r", "/exec", "/base")):
        assert_usable(each.label, *each.command.arguments)


def read_wheel(text, file):
    copy_to(file, "cmake_presets/wheels/flow.json")
    wheel = known_wheels(file.parent)[-1]
    wheel.is_source_tree(file.parent)
    assert_usable(*wheel.query_code)
    assert (file.parent / wheel.module).resolve().parent == file.parent


PARSERS = {
    "wheel": (read_wheel, json.dumps(WHEEL)),
    "aquery": (read_actions, json.dumps(ACTIONS)),
}


@pytest.mark.parametrize("name", PARSERS)
def test_damaged_input_does_not_crash_the_parser(name, tmp_path):
    fuzz(*PARSERS[name], tmp_path)
