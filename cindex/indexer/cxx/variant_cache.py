"""Caches each file's extracted facts (a variant), as most headers give the same in many units."""

from cindex.model.facts import FileVariant

_MAX_VARIANTS = 4000


class VariantCache:
    """Keyed by `key[:3]`: the file's path and two digests, taken before indexing local classes."""

    def __init__(self) -> None:
        self._entries: dict[tuple[str, str, str], tuple[FileVariant, object]] = {}
        """Each variant with its `only_for_batch`. The least recently used entry comes first."""

    def get(self, key: FileVariant, batch: object) -> FileVariant | None:
        variant, only_for_batch = self._entries.pop(key[:3], (None, None))
        if not variant or only_for_batch not in (None, batch):
            return None
        self.put(key, variant, only_for_batch)
        return variant

    def put(self, key: FileVariant, variant: FileVariant, only_for_batch: object) -> None:
        """`only_for_batch` limits the entry to one batch (parses between which no file should
        change). Pass None unless editing another file could change the variant but not its key."""
        self._entries[key[:3]] = variant, only_for_batch
        if len(self._entries) > _MAX_VARIANTS:
            del self._entries[next(iter(self._entries))]

    def clear(self) -> None:
        self._entries.clear()


variant_cache = VariantCache()
