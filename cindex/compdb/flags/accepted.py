"""Asking clang which switches it takes. Each is asked about once, and the answer is kept."""

import json
from collections.abc import Sequence
from contextlib import suppress

from cindex.base.files import file_stamp, write_if_changed
from cindex.context import Context

_VERSION = 1


class Acceptance:
    def __init__(self, context: Context) -> None:
        self._pool = context.pool
        self._file = context.workspace.state / "flags.json"
        self._header = {"version": _VERSION, "libclang": file_stamp(context.pool.libclang.library)}
        self._verdicts = self._load()
        self._has_learned = False

    def accepted(self, base: Sequence[str], switches: Sequence[str]) -> list[str]:
        """Those of `switches` that clang takes after `base`, which names language and machine."""
        verdicts = self._verdicts.setdefault(" ".join(base), {})
        if unknown := sorted(set(switches) - verdicts.keys()):
            from cindex.libclang.probes import rejected_flags  # Most builds ask nothing.

            rejected = rejected_flags(self._pool, base, [(switch,) for switch in unknown])
            verdicts.update({switch: (switch,) not in rejected for switch in unknown})
            self._has_learned = True
        return [switch for switch in switches if verdicts[switch]]

    def save(self) -> None:
        if self._has_learned:
            stored = {**self._header, "verdicts": self._verdicts}
            write_if_changed(self._file, json.dumps(stored).encode())

    def _load(self) -> dict[str, dict[str, bool]]:
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            stored = json.loads(self._file.read_bytes())
            if all(stored[key] == value for key, value in self._header.items()):
                return {base: dict(verdicts) for base, verdicts in stored["verdicts"].items()}
        return {}
