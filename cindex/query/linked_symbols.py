"""Tells which C++ functions a link leads to, without loading the rules for operators."""

from cindex.model.links import split_node, symbol_of_node
from cindex.model.symbols import SymbolID
from cindex.store.database import Store
from cindex.store.graph import symbols_with_names
from cindex.store.links import function_targets


def linked_symbols(store: Store) -> set[SymbolID]:
    nodes = function_targets(store)
    names = [name for kind, name in map(split_node, nodes) if kind == "function"]
    return {*filter(None, map(symbol_of_node, nodes)), *symbols_with_names(store, names)}
