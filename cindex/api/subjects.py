"""Finds what the text of a query stands for: symbols, a local, or something in Python."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

from cindex.model.symbols import Symbol, SymbolID
from cindex.query import names
from cindex.query.results import NothingFound, format_id
from cindex.query.source_text import SourceText
from cindex.scan.suffixes import HEADER_SUFFIXES, SOURCE_SUFFIXES
from cindex.store.database import Store

if TYPE_CHECKING:
    from cindex.query.linked import LinkedQueries
    from cindex.query.python.names import PythonSubject


class Subjects:
    def __init__(self, store: Store, sources: SourceText, configuration: str | None) -> None:
        self._store, self._sources, self._configuration = store, sources, configuration
        self._symbols: dict[str, list[Symbol]] = {}
        self._python: dict[str, PythonSubject] = {}
        self.notes: list[str] = []
        """What the user should know about how a text was understood."""

    @cached_property
    def linked(self) -> "LinkedQueries":
        from cindex.query.linked import LinkedQueries

        return LinkedQueries(self._store, self._configuration)

    @property
    def has_read_python(self) -> bool:
        return "linked" in vars(self)

    def symbols_if_any(self, text: str) -> list[Symbol]:
        """The C++ symbols. The name of a class also gives its constructors."""
        if text not in self._symbols:
            found = names.symbols_if_any(self._store, text)
            self._symbols[text] = self._choose(text, found) if found else []
        return self._symbols[text]

    def symbols(self, text: str, is_exact: bool = False) -> list[Symbol]:
        """Raises `NothingFound`, with the similar names, if there is none.

        `f()` is how people write the name of a function, so it stands for all overloads. With
        `is_exact`, it stands for the one without parameters, as `f(void)` always does.
        """
        if found := self.symbols_if_any(text):
            has_none = is_exact and names.parameters_in(text) == "()"
            return (has_none and self._with_parameters(found, "(void)")) or found
        if "." in text and not names.parse_position(text):
            similar = ", ".join(self.linked.similar_names(text))
            hint = f" Did you mean {similar}?" if similar else ""
            raise NothingFound(f"No symbol is named {text}.{hint}")
        return names.resolve(self._store, text)

    def ids(self, text: str) -> list[SymbolID]:
        """Without the constructors of a class."""
        return [each.id for each in names.without_constructors(self.symbols(text))]

    def in_python(self, text: str) -> "PythonSubject | None":
        """C++ wins if both languages have the name."""
        position = names.parse_position(text)
        is_cxx_file = position and position.file.endswith(SOURCE_SUFFIXES + HEADER_SUFFIXES)
        if is_cxx_file or (not position and "::" in text) or self.symbols_if_any(text):
            return None
        if text not in self._python and (subject := self.linked.subject(text)).objects:
            self._python[text] = subject
        return self._python.get(text)

    def names_by_id(self, texts: Iterable[str]) -> dict[str, str]:
        """What the texts stand for, as the roots of a picture."""
        found: dict[str, str] = {}
        for text in texts:
            symbols = self.symbols_if_any(text)
            found |= {format_id(each.id): each.qualified_name for each in symbols}
            found.update([self.linked.root(self._python[text])] if text in self._python else [])
        return found

    def named_on_line(self, text: str) -> list[SymbolID]:
        """For FILE:LINE without a declaration, the symbols that the line refers to."""
        position = names.parse_position(text)
        if not position or position.column:
            return []
        declared, named = names.declared_and_named_on_line(self._store, position)
        return [] if declared else [s.id for s in names.with_redeclarations(self._store, named)]

    def _choose(self, text: str, symbols: list[Symbol]) -> list[Symbol]:
        parameters = names.parameters_in(text)
        if len(symbols) == 1 or parameters.replace(" ", "") in ("", "()"):
            return symbols
        if chosen := self._with_parameters(symbols, parameters):
            return chosen
        self.notes.append(f"No overload is declared with {parameters}, so all of them are used.")
        return symbols

    def _with_parameters(self, symbols: list[Symbol], parameters: str) -> list[Symbol]:
        from cindex.query.overloads import with_parameters

        chosen = with_parameters(self._store, self._sources, symbols, parameters)
        return names.with_redeclarations(self._store, chosen)
