"""Reads and merges `cmake_presets/operators/*.json`."""

import re
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.state_files import parse_json
from cindex.model.links import NODE_KINDS, split_node
from cindex.model.operator_rules import LinkTemplate, OperatorRules
from cindex.workspace.profile_files import description_files, shipped_directory

_FORMAT_VERSION = 1
_INVALID_GLOB_PART = re.compile(r"\.{0,2}|.+\*\*.*|\*\*.+", re.DOTALL)


def read_operator_rules(root: Path) -> OperatorRules:
    merged = OperatorRules()
    for rules in map(_read_file, description_files(root, "operators")):
        for name in OperatorRules.__struct_fields__:
            if isinstance(value := getattr(rules, name), list):
                getattr(merged, name).extend(value)
            elif isinstance(value, dict):
                known = getattr(merged, name)
                for key, item in value.items():
                    known[key] = known.get(key, []) + item if isinstance(item, list) else item
    return merged


def _read_file(path: Path) -> OperatorRules:
    try:
        rules = parse_json(decode_text(path.read_bytes()), OperatorRules)
        if not path.is_relative_to(shipped_directory()):  # Checking would slow every query.
            check_rules(rules)
    except ValueError as error:
        raise CindexError(
            f"{path} cannot be used: {error}.",
            "Correct the file; docs/operator-rules.md describes the format.",
        ) from error
    return rules


def check_rules(rules: OperatorRules) -> None:
    if rules.version != _FORMAT_VERSION:  # Compared by value, so that 1.0 is accepted too.
        raise ValueError(f"it has version {rules.version!r}, and cindex reads {_FORMAT_VERSION}")
    for pattern in rules.regular_expressions():
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise ValueError(f"`{pattern}` is not a regular expression: {error}") from error
    for glob in (glob for schema in rules.schemas for glob in schema.files):
        if "\0" in glob or any(_INVALID_GLOB_PART.fullmatch(part) for part in glob.split("/")):
            raise ValueError(f"`{glob}` is not a glob for files inside the checkout")
    for registration in rules.registrations:
        _check_links(registration.links, {*registration.values})
    for schema in rules.schemas:
        _check_links(schema.links, {*schema.values, *(v.keys_as for v in schema.values.values())})
    for text in rules.text:
        groups = (re.compile(each).groupindex for each in (text.matches, text.after))
        _check_links(text.links, {name for each in groups for name in each})


def _check_links(links: list[LinkTemplate], value_names: set[str]) -> None:
    for link in links:
        if unknown := link.value_names() - {"", *value_names}:
            raise ValueError(f"a link uses the value `{min(unknown)}`, which its rule lacks")
        is_function = re.fullmatch(r"\{\w+\}|", link.target)
        for node in link.sources if is_function else [*link.sources, link.target]:
            if split_node(node)[0] not in NODE_KINDS:
                raise ValueError(f"`{node}` starts with none of {', '.join(NODE_KINDS)}")
