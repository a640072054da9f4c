"""A worker's cache of file variants. It meets most of them often, and their rows are expensive."""

from cindex.model.facts import FileVariant

_MAX_VARIANTS = 4000


class VariantCache:
    """The key is a variant's path and digests before its local classes were indexed."""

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
        """Give a batch if an edit to another file could change the variant but not its key."""
        self._entries[key[:3]] = variant, only_for_batch
        if len(self._entries) > _MAX_VARIANTS:
            del self._entries[next(iter(self._entries))]
