"""The graph of which symbol uses which, walked from the used symbols to their users.

The index can look up a symbol's users quickly, but not what a symbol uses. So `path` and `impact`
both walk in this direction, one level at a time, and look up locations only for what they print.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from cindex.model.symbols import CALL, REFERENCE, SymbolID
from cindex.query.calls import MAY_DISPATCH
from cindex.store.database import Store, VariantID
from cindex.store.graph import related_pairs, separate_declarations, users_of


class Edge(NamedTuple):
    user: SymbolID
    used: SymbolID
    named: SymbolID
    """What the code names: the used symbol, its separate declaration, or a method it overrides."""
    is_virtual: bool


class UseGraph:
    def __init__(
        self,
        store: Store,
        only_calls: bool,
        direct: bool = False,
        accepts_variant: Callable[[VariantID], bool] | None = None,
    ) -> None:
        """`direct` leaves out virtual dispatch. A use counts only in an accepted variant."""
        self._store, self._only_calls, self._direct = store, only_calls, direct
        self._accepts_variant = accepts_variant
        self.dispatching_users: dict[SymbolID, list[SymbolID]] = {}
        """For each overridden method seen so far, the users that may reach an override."""

    def edges_into(self, symbols: Collection[SymbolID]) -> Iterator[Edge]:
        """The direct edges come first."""
        pairs = dict.fromkeys(self.naming_users(symbols))
        yield from (Edge(user, used, used, False) for user, used in pairs)
        yield from self.indirect_edges_into(symbols)

    def naming_users(self, symbols: Collection[SymbolID]) -> Iterable[tuple[SymbolID, SymbolID]]:
        """Each user that names one of the symbols, with that symbol. Pairs repeat."""
        return self._users(symbols, CALL if self._only_calls else REFERENCE)

    def indirect_edges_into(self, symbols: Collection[SymbolID]) -> Iterator[Edge]:
        defined_for = defaultdict(list)
        for defined, declared in separate_declarations(self._store, symbols):
            defined_for[declared].append(defined)
        for user, declared in dict.fromkeys(self.naming_users(defined_for)):
            yield from (Edge(user, each, declared, False) for each in defined_for[declared])
        if not self._direct:
            yield from self._virtual_edges_into(symbols)

    def _virtual_edges_into(self, symbols: Collection[SymbolID]) -> Iterator[Edge]:
        pairs, known = related_pairs(self._store, "override", symbols), self.dispatching_users
        new = {base for _, base in pairs} - known.keys()
        if not self._only_calls:  # One way to each user is enough, and a base may have thousands.
            one_override = {base: method for method, base in pairs if base in new}
            pairs = [(method, base) for base, method in one_override.items()]
        known.update((each, []) for each in new)
        # A pointer to a virtual method dispatches too, but taking it is no call.
        users = self._users(new, MAY_DISPATCH, or_without_call=not self._only_calls)
        for user, base in dict.fromkeys(users):
            known[base].append(user)
        for method, base in pairs:
            yield from (Edge(user, method, base, True) for user in known[base])

    def _users(
        self, symbols: Collection[SymbolID], roles: int, or_without_call: bool = False
    ) -> Iterable[tuple[SymbolID, SymbolID]]:
        return users_of(self._store, symbols, roles, or_without_call, self._accepts_variant)
