"""Formats diagnostics as SARIF 2.1.0, with the properties that GitHub code scanning requires."""

import os
import re
from collections.abc import Sequence
from urllib.parse import quote

from cindex import __version__
from cindex.base.files import digest
from cindex.services.check.diagnostics import Diagnostic

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_MAX_DESCRIPTION_LENGTH = 500  # GitHub allows 1,024 characters, and escaping may double them.
_LINK_TEXT = re.compile(r"\[([^][]*)\](?=\()")


def sarif_log(diagnostics: Sequence[Diagnostic]) -> dict[str, object]:
    """Has one rule for each cause, so that the rule's help can be the fix."""
    first_of_rule: dict[str, Diagnostic] = {}
    for diagnostic in diagnostics:
        first_of_rule.setdefault(_rule_id(diagnostic), diagnostic)
    rules = list(map(_rule, first_of_rule.values()))
    run = {
        "tool": {"driver": {"name": "cindex", "version": __version__, "rules": rules}},
        "columnKind": "utf16CodeUnits",
        "results": [_result(each, first_of_rule[_rule_id(each)].fix) for each in diagnostics],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule_id(diagnostic: Diagnostic) -> str:
    """Stays the same between runs, so that GitHub recognises an alert that it already has."""
    return f"{diagnostic.category}-{digest(diagnostic.cause.encode())[:8]}"


def _rule(diagnostic: Diagnostic) -> dict[str, object]:
    description = _message(diagnostic.cause[:_MAX_DESCRIPTION_LENGTH])
    return {
        "id": _rule_id(diagnostic),
        "name": diagnostic.category,
        "shortDescription": description,
        "fullDescription": description,
        "help": _message(diagnostic.fix),
    }


def _result(diagnostic: Diagnostic, help_of_rule: str) -> dict[str, object]:
    own_fix = "" if diagnostic.fix == help_of_rule else f"\nfix: {diagnostic.fix}"
    location = {
        "artifactLocation": {"uri": quote(os.fsencode(diagnostic.path)), "uriBaseId": "%SRCROOT%"},
        "region": {
            "startLine": diagnostic.line,
            "startColumn": diagnostic.column,
            "endLine": diagnostic.line,
            "endColumn": diagnostic.end_column,
        },
    }
    return {
        "ruleId": _rule_id(diagnostic),
        "level": diagnostic.level,
        "message": _message(diagnostic.message + own_fix),
        "locations": [{"physicalLocation": location}],
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF, `{0}` would be a placeholder, and `[a](b)` a link."""
    text = _LINK_TEXT.sub(r"\\[\1\\]", text)
    return {"text": text.replace("{", "{{").replace("}", "}}")}
