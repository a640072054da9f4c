"""The filters that every query takes: `--in`, `--exclude` and `--kind`."""

from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path
from typing import Protocol, TypeVar

from cindex.base.errors import CindexError
from cindex.model.symbols import CLASS_KINDS, FUNCTION_KINDS, VARIABLE_KINDS

_KINDS = {
    *(*FUNCTION_KINDS, *VARIABLE_KINDS, *CLASS_KINDS, "enum", "enumerator", "typedef"),
    *("type-alias", "concept", "namespace", "namespace-alias", "macro", "local", "file", "text"),
    *("protocol", "category", "property"),  # Objective-C.
    *("module", "operator", "binding", "registration", "lambda"),  # Python, and `cindex op`.
}


class _Result(Protocol):
    @property
    def file(self) -> str: ...

    @property
    def kind(self) -> str: ...


_AnyResult = TypeVar("_AnyResult", bound=_Result)


class ResultFilter:
    def __init__(
        self,
        root: Path,
        include: Collection[str] = (),
        exclude: Collection[str] = (),
        kinds: Iterable[str] = (),
    ) -> None:
        self.kinds = frozenset(each.strip() for listed in kinds for each in listed.split(","))
        if unknown := self.kinds - _KINDS:
            known = ", ".join(sorted(_KINDS))
            raise CindexError(f"There is no kind {min(unknown)!r}.", f"Name one of {known}.")
        self.has_globs = bool(include or exclude)
        self.accepts_file: Callable[[str], bool] = lambda _: True
        if self.has_globs:
            from cindex.compdb.paths.globs import source_glob_filter

            is_in, is_out = (
                source_glob_filter(root, ("**" if each in (".", "./") else each for each in globs))
                for globs in (include, exclude)
            )
            self.accepts_file = cache(lambda p: (not include or is_in(p)) and not is_out(p))

    def __bool__(self) -> bool:
        return bool(self.has_globs or self.kinds)

    def accepts_kind(self, kind: str) -> bool:
        return not self.kinds or kind in self.kinds

    def apply(self, results: list[_AnyResult]) -> list[_AnyResult]:
        if not self:
            return results
        return [r for r in results if self.accepts_kind(r.kind) and self.accepts_file(r.file)]
