"""Describes symbols: their names, kinds, comments and relationships.

A symbol is described in each document that defines it, or else in the first that declares it.
The remaining symbols that the documents mention are external.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from cindex.model.symbols import CLASS_KINDS, DECLARATION, DEFINITION, SymbolID
from cindex.outputs.scip.messages import SYMBOL_KINDS, Message
from cindex.outputs.scip.symbol_table import ScipSymbol, SymbolTable
from cindex.outputs.source_file import SourceFile
from cindex.store import file_facts
from cindex.store.database import FileID, Store

_RELATIONSHIP_FLAGS = {
    "base": {"is_implementation": True},
    "override": {"is_implementation": True, "is_reference": True},
    "definition": {"is_definition": True, "is_reference": True},
}
# A comment before a namespace or a forward declaration seldom describes it.
_KINDS_WITHOUT_COMMENTS = frozenset({"namespace", "macro"})
_KINDS_DOCUMENTED_AT_DEFINITION = CLASS_KINDS | {"enum"}


class SymbolDescriber:
    def __init__(self, store: Store, symbols: SymbolTable, paths: Mapping[FileID, str]) -> None:
        """`paths` are the files that are still as they were indexed."""
        self._store, self._symbols, self._paths = store, symbols, paths
        self.source = lru_cache(maxsize=128)(lambda file: SourceFile(paths[file]))
        self._described: set[SymbolID] = set()
        self._undescribed: set[SymbolID] = set()

    def mention(self, ids: Iterable[SymbolID]) -> None:
        self._undescribed.update(id for id in ids if id not in self._described)

    def describe_in_document(
        self, document: Message, defined: set[SymbolID], declared: set[SymbolID]
    ) -> None:
        only_declared = declared - defined - self._described
        sites = file_facts.declaration_sites(self._store, only_declared, DECLARATION | DEFINITION)
        self.describe(document.symbols, defined | only_declared - {id for id, *_ in sites})

    def undescribed(self) -> list[SymbolID]:
        return sorted(self._undescribed)

    def describe(self, descriptions: Message, ids: Collection[SymbolID]) -> None:
        """Adds to `descriptions`, a repeated `SymbolInformation` field."""
        symbols = sorted(self._symbols.find(ids).values(), key=lambda symbol: symbol.spelling)
        comments = self._comments(symbols)
        relationships = self._relationships([id for id in ids if id not in self._described])
        for symbol in symbols:
            descriptions.add(
                symbol=symbol.spelling,
                documentation=[comments[symbol.id]] if comments.get(symbol.id) else [],
                relationships=relationships.get(symbol.id, []),
                kind=SYMBOL_KINDS.get(symbol.kind, 0),
                display_name=symbol.name,
            )
        self._described.update(ids)
        self._undescribed.difference_update(ids)

    def _relationships(self, sources: list[SymbolID]) -> dict[SymbolID, list[dict[str, object]]]:
        relations: list[tuple[SymbolID, str, SymbolID]] = [
            *file_facts.relations_of(self._store, sources),
            *(
                (source, "definition", target)
                for source in sources
                for target in self._symbols.possible_definitions(source)
            ),
        ]
        targets = self._symbols.find({target for _, _, target in relations})
        self.mention(symbol.id for symbol in targets.values())
        relationships = defaultdict(list)
        for source, kind, target in sorted(relations):
            # A template that derives from another of its instantiations is its own base.
            if target in targets and target != source:
                flags = _RELATIONSHIP_FLAGS[kind]
                relationships[source].append({"symbol": targets[target].spelling, **flags})
        return relationships

    def _comments(self, symbols: list[ScipSymbol]) -> dict[SymbolID, str]:
        """A declaration's comment is preferred, as it is written for those who use the symbol."""
        kinds = {each.id: each.kind for each in symbols if each.kind not in _KINDS_WITHOUT_COMMENTS}
        declared = [id for id, kind in kinds.items() if kind not in _KINDS_DOCUMENTED_AT_DEFINITION]
        comments: dict[SymbolID, str] = {}
        for ids, role in ((declared, DECLARATION), (list(kinds), DECLARATION | DEFINITION)):
            rows = file_facts.declaration_sites(self._store, ids, role)
            sites = [(self._paths[row[1]], *row) for row in rows if row[1] in self._paths]
            for _, id, file, line, column in sorted(sites):
                if not comments.get(id):
                    comments[id] = self.source(file).comments.for_declaration(
                        line, column, kinds[id]
                    )
        return comments
