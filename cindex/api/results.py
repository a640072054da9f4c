"""The list that a query returns."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

_Result = TypeVar("_Result")


class Results(list[_Result]):
    """The results of a query, with what is known about their completeness."""

    def __init__(self, results: Iterable[_Result] = (), is_cut: bool = False) -> None:
        super().__init__(results)
        self.is_cut = is_cut
        """Whether the limit has left out some results."""
        self.roots: Mapping[str, str] = {}
        """For pictures, the names of the symbols that were asked about, by ID. Not public."""
        self.edges: Sequence[tuple[str, str]] = ()
        """For the picture of a hierarchy, each class with each direct base. Not public."""
        self._notes: list[str] = []
        self._find_more_notes: Callable[[], list[str]] | None = None

    @property
    def notes(self) -> list[str]:
        """Sentences that say why there is no result, and what the results may lack.

        The first use checks every file of the checkout for changes, which takes longer than most
        queries.
        """
        if find := self._find_more_notes:
            self._notes, self._find_more_notes = [*dict.fromkeys(self._notes + find())], None
        return self._notes

    def add_notes(self, known: Iterable[str], later: Callable[[], list[str]] | None = None) -> None:
        """Not public."""
        self._notes += known
        self._find_more_notes = later or self._find_more_notes

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_notes": self.notes, "_find_more_notes": None}
