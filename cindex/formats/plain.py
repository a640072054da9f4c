"""Writes one line for each result, which starts with FILE:LINE:COLUMN as a compiler's does."""

import os
from collections.abc import Iterator, Sequence

from cindex.api import OperatorStep, SourceText, SymbolDescription, SymbolLocation

_DEFAULT_TEMPLATE = "{kind} {name}"
_TEMPLATES = {
    "refs": "{code}",
    "includers": "{code}",
    "callers": "{name}: {code}",
    "path": "{name}",
}
_NESTED_QUERIES = ("callers", "callees", "includers")
_REPEAT_MARKS = {"cycle": "cycle", "subtree": "expanded elsewhere"}
_TYPE_KINDS = ("class", "struct", "union", "enum")
_MAX_CODE_LENGTH = 200


class PlainFormat:
    def __init__(self, sources: SourceText, directory: str, has_configs: bool) -> None:
        """Paths inside `directory` are written relative to it.

        `has_configs` adds the configurations that have each result.
        """
        self._sources, self._has_configs = sources, has_configs
        self._prefix = os.path.join(directory, "")

    def lines(self, query: str, results: Sequence[SymbolLocation]) -> Iterator[str]:
        template = _TEMPLATES.get(query, _DEFAULT_TEMPLATE)
        for number, each in enumerate(results):
            if query == "path" and number and each.depth == 1:
                yield ""
            code = self.code(each) if "{code}" in template else ""
            text = template.format(**each._asdict(), code=code)
            text += f": {each.signature}" if query == "members" and each.signature else ""
            indent = "  " * ((each.depth or 1) - 1) if query in _NESTED_QUERIES else ""
            yield f"{indent}{self.position(each)}: {text}{self.marks(query, each)}"

    def step(self, step: OperatorStep) -> str:
        return f"{self.position(step)}: {step.describe()}"

    def path(self, file: str) -> str:
        return file.removeprefix(self._prefix)

    def position(self, result: SymbolLocation | SymbolDescription | OperatorStep) -> str:
        return f"{self.path(result.file)}:{result.line}:{result.column}"

    def code(self, result: SymbolLocation) -> str:
        return self._sources.line(result.file, result.line).strip(" \t\f\v")[:_MAX_CODE_LENGTH]

    def marks(self, query: str, result: SymbolLocation) -> str:
        marks: list[str] = [result.via] if result.via else []
        marks += [_REPEAT_MARKS[result.repeats]] if result.repeats else []
        if query == "outline" and result.kind in _TYPE_KINDS and "definition" not in result.roles:
            marks.append("forward declaration")
        return "".join(f" [{each}]" for each in marks) + self.configs(result)

    def configs(self, result: SymbolLocation | SymbolDescription) -> str:
        return f" ({', '.join(result.configs)})" if self._has_configs and result.configs else ""
