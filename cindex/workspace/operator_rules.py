"""Reads and merges `cmake_presets/operators/*.json`."""

import os
import re
from pathlib import Path

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.state_files import parse_json
from cindex.model.operator_rules import OperatorRules
from cindex.workspace.profile_files import description_files, shipped_directory

_FORMAT_VERSION = 1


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
    for name in (name for schema in rules.schemas for name in schema.files):
        if os.path.isabs(name) or ".." in name.split("/") or "\0" in name:
            raise ValueError(f"the schema file `{name}` is not a path inside the checkout")
