"""The views that a worker has made. It meets most many times, and their details are costly."""

from cindex.model.facts import FileVariant

_MOST_KEPT = 4000


class VariantCache:
    """Each is found by its draft: the view without rows or local classes."""

    def __init__(self) -> None:
        self._views: dict[tuple[str, str, str], tuple[FileVariant, object]] = {}

    def recall(self, draft: FileVariant, batch: object) -> FileVariant | None:
        view, only_in = self._views.pop(draft[:3], (None, None))
        if not view or only_in not in (None, batch):
            return None
        self.keep(draft, view, only_in)
        return view

    def keep(self, draft: FileVariant, view: FileVariant, only_in: object) -> None:
        """`only_in` is a batch, if an edit elsewhere may change the view but not its draft."""
        self._views[draft[:3]] = view, only_in
        if len(self._views) > _MOST_KEPT:
            del self._views[next(iter(self._views))]
