"""One command from a C, C++ or CUDA checkout to a compilation database and a symbol index.

`cindex.open(root)` queries an index that `cindex build` has written. The names in `__all__` are
public, and docs/python.md describes them.
"""

TYPE_CHECKING = False  # Every process imports this module, and `typing` is slow to import.
if TYPE_CHECKING:
    import os

    from cindex.api import (
        CindexError,
        Impact,
        Index,
        OperatorStep,
        Results,
        SymbolDescription,
        SymbolLocation,
    )

__version__ = "0.2.0"
__all__ = [
    "CindexError",
    "Impact",
    "Index",
    "OperatorStep",
    "Results",
    "SymbolDescription",
    "SymbolLocation",
    "__version__",
    "open",
]


def open(root: "str | os.PathLike[str] | None" = None, *, config: str | None = None) -> "Index":
    """Opens the index of the checkout at `root`, or of the one around the current directory.

    With `config`, queries give only the results of that configuration.
    Raises `CindexError` if the checkout has no index, or no such configuration.
    """
    from cindex.api.index import open_checkout

    return open_checkout(root, config)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from cindex import api

        return getattr(api, name)
