"""Caches what a worker extracted from each file, as most headers give the same in many units."""

from cindex.model.facts import FileVariant

_MAX_VARIANTS = 4000


class VariantCache:
    """The key is the path and the digests of a variant, before its local classes are indexed."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str, str], tuple[FileVariant, object]] = {}
        """The least recently used first."""

    def get(self, key: FileVariant, batch: object) -> FileVariant | None:
        variant, only_for_batch = self._entries.pop(key[:3], (None, None))
        if not variant or only_for_batch not in (None, batch):
            return None
        self.put(key, variant, only_for_batch)
        return variant

    def put(self, key: FileVariant, variant: FileVariant, only_for_batch: object) -> None:
        """If an edit to another file could change the variant but not its key, pass the current
        batch: a token for a series of parses during which no file is assumed to change."""
        self._entries[key[:3]] = variant, only_for_batch
        if len(self._entries) > _MAX_VARIANTS:
            del self._entries[next(iter(self._entries))]
