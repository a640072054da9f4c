"""Finds the affected code that a program runs whichever of its tests is selected."""

import re

from cindex.model.symbols import CALL, DEFINITION, FUNCTION_KINDS, SymbolID
from cindex.query.impact.reach import Reach
from cindex.query.source_text import SourceText
from cindex.scan.suffixes import SOURCE_SUFFIXES
from cindex.store.database import Store
from cindex.store.graph import unreferenced_among, users_of
from cindex.store.symbols import declarations_of, file_local_among, occurrences_in, symbols_named

_RUNS_BY_ITSELF = re.compile(r"constructor|destructor", re.IGNORECASE)


def entry_points(store: Store, sources: SourceText, reach: Reach) -> set[SymbolID]:
    """`main`, the initializers of variables, and functions with the attribute `constructor`."""
    kinds = reach.kinds
    mains = {
        each.id for each in symbols_named(store, "main") if not each.scope and each.id in kinds
    }
    variables = {id for id, kind in kinds.items() if kind in ("variable", "static-variable")}
    # A variable that nothing names is there for its initializer, as a registration is.
    found = mains | unreferenced_among(store, variables)
    if variables := variables - found:
        functions = [id for id, kind in kinds.items() if kind in FUNCTION_KINDS]
        calls = users_of(store, functions, CALL, or_without_call=False, accepts_variant=None)
        found |= variables.intersection(user for user, _ in calls)
        touched = variables.intersection(reach.levels[0]) - found
        found.update(each.container for each in occurrences_in(store, touched, CALL))
    uncalled = unreferenced_among(store, (id for id, kind in kinds.items() if kind == "function"))
    static = file_local_among(store, uncalled)
    return found.union(e for e in uncalled if _may_have_attribute(store, sources, e, e in static))


def _may_have_attribute(
    store: Store, sources: SourceText, function: SymbolID, is_static: bool
) -> bool:
    """A source's static function that nothing calls has no other purpose. A macro may hide it."""
    for each in declarations_of(store, function):
        lines = (sources.line(each.file, each.line - above) for above in range(min(2, each.line)))
        text = " ".join(lines)
        is_in_source = each.role & DEFINITION and each.file.endswith(SOURCE_SUFFIXES)
        if _RUNS_BY_ITSELF.search(text) or (is_static and is_in_source and "static" in text):
            return True
    return False
