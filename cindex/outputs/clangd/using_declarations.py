"""Symbols for `using a::b;`. clangd has them, but libclang only tells what each refers to."""

from cindex.model.facts import SymbolDetails, symbol_id
from cindex.outputs.clangd.shard import Symbol
from cindex.outputs.clangd.source_text import Text
from cindex.store.database import Store
from cindex.store.file_facts import reference_outside_functions


def using_declarations(store: Store, file: int, text: Text) -> list[Symbol]:
    symbols: dict[int, Symbol] = {}
    for line, column in text.using_declarations():
        if found := reference_outside_functions(store, file, line, column):
            name, around, scope = found
            context = "".join(around.partition("@")[1:])  # Without the name of a file.
            if not around and text.is_in_anonymous_namespace(line, column):
                context = "@aN"
            symbol = symbol_id(f"c:{context}@UD@{name}".encode())
            span = text.token(line, column)[0]
            made = Symbol(symbol, "using", name, scope, None, span, 0, SymbolDetails(""), None)
            symbols.setdefault(symbol, made)
    return list(symbols.values())
