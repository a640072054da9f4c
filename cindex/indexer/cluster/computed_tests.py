"""Finds the uses of `__has_include` in which a macro supplies the name of the file.

clang does not record these tests, so nothing shows that a worker had the file that was tested.
"""

import re
from collections.abc import Collection

from cindex.scan.directives import Directive, find_directives, read_source

_DEFINITION = re.compile(r"(?P<name>\w+)(?:\((?P<parameters>[^)]*)\))?(?P<body>.*)", re.DOTALL)


class ComputedTests:
    def __init__(self) -> None:
        self._tests = {"__has_include", "__has_include_next", "__has_embed"}
        """These, and each macro that only passes its argument on to one of them."""
        self._verdicts: dict[str, bool] = {}

    def any_in(self, paths: Collection[str]) -> bool:
        while True:
            known_tests = len(self._tests)
            verdicts = [self._is_in_file(path) for path in paths]
            if len(self._tests) == known_tests:
                return any(verdicts)
            self._verdicts.clear()  # A file that was checked earlier may use the new macro.

    def _is_in_file(self, path: str) -> bool:
        if path not in self._verdicts:
            text = read_source(path)
            directives = find_directives(text) if any(t in text for t in self._tests) else []
            verdicts = [self._is_in_directive(each) for each in directives]  # Finds all macros.
            self._verdicts[path] = any(verdicts)
        return self._verdicts[path]

    def _is_in_directive(self, directive: Directive) -> bool:
        if directive.keyword in ("if", "elif"):
            return any(
                not each.startswith(("<", '"')) for each in self._operands(directive.argument)
            )
        if directive.keyword != "define" or not (macro := _DEFINITION.match(directive.argument)):
            return False
        operands = self._operands(macro["body"])
        parameters = set(
            re.findall(r"\w+", (macro["parameters"] or "").replace("...", "__VA_ARGS__"))
        )
        if macro["body"].strip() in self._tests or (
            len(parameters) == 1 and parameters == operands
        ):
            self._tests.add(macro["name"])
            return False
        # A quoted name is searched beside the file that expands the macro, which is not known.
        return any(
            not each.startswith("<") or not parameters.isdisjoint(re.findall(r"\w+", each))
            for each in operands
        )

    def _operands(self, text: str) -> set[str]:
        calls = re.finditer(r"(\w+)\s*\((?=([^)]*))", text)
        return {call[2].strip() for call in calls if call[1] in self._tests}
