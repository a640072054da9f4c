"""Finds the uses of `__has_include` whose file name only the preprocessor knows.

clang does not record these tests, so nothing shows that a worker had the file that was tested.
"""

import os
import re
from collections.abc import Collection

from cindex.indexer.cxx.has_include import probed_headers
from cindex.scan.directives import Directive, find_directives, read_source

_DEFINITION = re.compile(r"(?P<name>\w+)(?:\((?P<parameters>[^)]*)\))?(?P<body>.*)", re.DOTALL)
_CALL = re.compile(r"(\w+)\s*\((?=([^)]*))")
_WORD = re.compile(r"\w+")


class ComputedTests:
    def __init__(self) -> None:
        self._tests = {"__has_include", "__has_include_next", "__has_embed"}
        """These, and each macro that only passes its argument on to one of them."""
        self._verdicts: dict[str, bool] = {}

    def any_in(self, paths: Collection[str]) -> bool:
        while True:
            known_tests = len(self._tests)
            for path in paths:
                if path not in self._verdicts:
                    self._verdicts[path] = self._is_in(read_source(path))
            if len(self._tests) == known_tests:
                return any(self._verdicts[path] for path in paths)
            self._verdicts.clear()  # A file that was checked earlier may use the new macro.

    def _is_in(self, text: str) -> bool:
        if not any(test in text for test in self._tests):
            return False
        operands = [name for each in find_directives(text) for name in self._tested_names(each)]
        listed = set(probed_headers(os.fsencode(text)))  # A result has these among its includes.
        return any(name is None or name[:-1] not in listed for name in operands)

    def _tested_names(self, directive: Directive) -> list[str | None]:
        """The operands of a directive's tests. None stands for one that depends on its context."""
        if directive.keyword in ("if", "elif"):
            return [*self._operands(directive.argument)]
        if directive.keyword != "define" or not (macro := _DEFINITION.match(directive.argument)):
            return []
        operands = self._operands(macro["body"])
        parameters = set(_WORD.findall((macro["parameters"] or "").replace("...", "__VA_ARGS__")))
        passes_argument_on = len(parameters) == 1 and parameters == operands
        if passes_argument_on or macro["body"].strip() in self._tests:
            self._tests.add(macro["name"])
            return []
        # A quoted name is searched beside the file that expands the macro, which is not known.
        return [
            each if each.startswith("<") and parameters.isdisjoint(_WORD.findall(each)) else None
            for each in operands
        ]

    def _operands(self, text: str) -> set[str]:
        return {call[2].strip() for call in _CALL.finditer(text) if call[1] in self._tests}
