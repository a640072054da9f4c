"""Decides which backends a chain shows."""

import re

from cindex.model.operator_rules import OperatorRules


class Backends:
    def __init__(self, rules: OperatorRules, requested: str | None = None) -> None:
        """`requested` is the value of `--backend`, in upper or lower case."""
        self._rules, self.requested = rules, requested
        name = (requested or "").upper()
        self._names = {name, *(each.upper() for each in rules.backend_aliases.get(name, ()))}

    def is_composite(self, backend: str) -> bool:
        """Whether the backend's kernels serve every other backend."""
        return any(re.fullmatch(each, backend) for each in self._rules.composite_backends)

    def is_main(self, backend: str) -> bool:
        return backend in self._rules.main_backends or self.is_composite(backend)

    def is_hidden(self, backend: str) -> bool:
        """Whether it is an unrequested one of those for tracing, batching and the like."""
        is_listed = any(re.fullmatch(each, backend) for each in self._rules.hidden_backends)
        return is_listed and backend.upper() not in self._names

    def is_wanted(self, backend: str | None) -> bool:
        if not (self.requested and backend):
            return True
        return backend.upper() in self._names or self.is_composite(backend)
