"""Writes the answers of `show`, `impact` and `status`, which take several lines each."""

from collections.abc import Iterable, Iterator

from cindex.api import ConfigurationStatus, Impact, IndexStatus, SymbolDescription
from cindex.base.report import pluralize
from cindex.formats.plain import PlainFormat
from cindex.model.symbols import FUNCTION_KINDS
from cindex.workspace.checkout import DEFAULT_CONFIGURATION

IMPACT_ITEMS_SHOWN = 30


def description_lines(format: PlainFormat, results: Iterable[SymbolDescription]) -> Iterator[str]:
    for number, each in enumerate(results):
        yield from [""] if number else []
        mark = "" if "definition" in each.roles else " [no definition]"
        yield f"{format.position(each)}: {each.kind} {each.name}{mark}{format.configs(each)}"
        yield from [f"  signature: {each.signature}"] if each.signature else []
        yield from (f"  overrides: {name}" for name in each.overrides)
        yield f"  {'; '.join(_facts(each))}"
        for text, prefix in ((each.documentation, "  | "), (each.source, "")):
            yield from (
                ["", *(f"{prefix}{line}".rstrip() for line in text.split("\n"))] if text else []
            )


def _facts(description: SymbolDescription) -> Iterator[str]:
    if description.kind in FUNCTION_KINDS or description.caller_count:
        yield pluralize(description.caller_count, "caller")
    if description.override_count or description.kind == "method":
        yield pluralize(description.override_count, "override")
    if description.kind in ("class", "struct"):
        yield pluralize(description.derived_count, "derived class", "derived classes")
    yield f"id {description.id}" if description.id else "no id"


def impact_lines(format: PlainFormat, impact: Impact, limit: int | None) -> Iterator[str]:
    """Each list is cut at `limit`, so that a long one does not hide the others."""
    symbols = [
        f"{format.position(each)}: {each.kind} {each.name}"
        + (f" [depth {each.depth}]" if each.depth else " [touched]")
        for each in impact.symbols
    ]
    units = list(map(format.path, impact.units))
    lists = {"symbol": symbols, "unit": units, "target": impact.targets, "test": impact.tests}
    for noun, items in lists.items():
        shown, is_cut = items[: limit or IMPACT_ITEMS_SHOWN], items is symbols and impact.is_cut
        count = ("more than " if is_cut else "") + pluralize(len(items), noun)
        is_whole = len(shown) == len(items) and not is_cut
        yield count + ("" if is_whole else f", cut at {len(shown):,}") + (":" if shown else "")
        yield from (f"  {each}" for each in shown)


def status_lines(status: IndexStatus) -> list[str]:
    lines = [_format_counts(status)]
    if [each.name for each in status.configs] not in ([], [DEFAULT_CONFIGURATION]):
        lines += [f"  {each.name}: {_format_counts(each)}" for each in status.configs]
    symbols = pluralize(status.symbols, "symbol")
    return [*lines, f"{symbols}, {pluralize(status.references, 'reference')}"]


def _format_counts(status: IndexStatus | ConfigurationStatus) -> str:
    units = f"{pluralize(status.units, 'unit')}: {status.clean:,} clean"
    units += f", {status.with_errors:,} with errors" if status.with_errors else ""
    units += f", {status.missing:,} missing" if status.missing else ""
    units += f"; {status.inferred:,} inferred" if status.inferred else ""
    if status.inferred_with_errors:
        units += f", {status.inferred_with_errors:,} of them with errors"
    return units + (f"; {status.pending:,} pending" if status.pending else "")
