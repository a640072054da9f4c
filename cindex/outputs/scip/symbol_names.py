"""Spells a symbol in SCIP's grammar, as in `cindex . . . rocksdb/Slice#size(ID).`

The spelling depends on nothing but the symbol, so it is the same in every checkout. Where the
qualified name could mean several symbols, the spelling has the symbol's ID. A function has the ID
as its disambiguator. The grammar has none for other symbols, so a `meta` descriptor holds the ID.
"""

import re
from functools import lru_cache

from cindex.model.symbols import CLASS_KINDS, FUNCTION_KINDS, SymbolID

_SCHEME_AND_PACKAGE = "cindex . . . "  # A checkout has no package manager, name or version.
_TYPE_KINDS = CLASS_KINDS | {"enum", "typedef", "type-alias", "concept", "protocol", "category"}
_SUFFIXES = dict.fromkeys(_TYPE_KINDS, "#") | {
    "namespace": "/",
    "namespace-alias": "/",
    "macro": "!",
}
_SIMPLE_IDENTIFIER = re.compile(r"[A-Za-z0-9_+$-]+")
_NAME_WITH_PATH = re.compile(r"\((?:unnamed|anonymous|lambda)[\w ]* at .*?:\d+:\d+\)", re.DOTALL)
# After `c:` may come a file's name and an offset. `@aN` is an anonymous namespace.
_USR_NAMESPACES = re.compile(r"c:[^@]*(?:@\d+)?((?:@N@[^@]+|@aN)*)")


def display_name(name: str) -> str:
    """Removes the absolute path by which clang names an anonymous type or a lambda."""
    return _NAME_WITH_PATH.sub("(anonymous)", name) or "(anonymous)"


def global_symbol(
    id: SymbolID, usr: str, scope: str, name: str, kind: str, belongs_to_file: bool
) -> str:
    namespaces = match[1] if (match := _USR_NAMESPACES.match(usr)) else ""
    prefix, usr_of_scope, is_member = _scope_descriptors(scope, namespaces)
    identifier, hexadecimal_id = _escape(display_name(name)), f"{id % 2**64:016X}"
    if kind in FUNCTION_KINDS:
        return f"{prefix}{identifier}({hexadecimal_id})."
    suffix = _SUFFIXES.get(kind, ".")
    # Each spelling without an ID is reserved for one USR: that of the ordinary namespace, class,
    # field or variable with this qualified name.
    tag = {"/": "@N@", "#": "@S@", ".": "@FI@" if is_member else "@"}.get(suffix)
    is_ordinary = tag and not belongs_to_file and usr == usr_of_scope + tag + name
    return f"{prefix}{'' if is_ordinary else hexadecimal_id + ':'}{identifier}{suffix}"


@lru_cache(maxsize=4096)
def _scope_descriptors(scope: str, usr_namespaces: str) -> tuple[str, str, bool]:
    """The scope's spelling, its USR if it is ordinary, and whether it is a class."""
    descriptors, usr, is_class = _SCHEME_AND_PACKAGE, "c:", False
    remaining_namespaces = iter(re.findall(r"@N@([^@]+)", usr_namespaces))
    for part in filter(None, display_name(scope).split("::") if scope else ()):
        # `in` advances the iterator past inline namespaces, which the scope omits.
        is_class = part not in remaining_namespaces
        descriptors += _escape(part) + ("#" if is_class else "/")
        usr += f"@S@{part}" if is_class else f"@N@{part}"
    return descriptors, usr, is_class


def _escape(name: str) -> str:
    return name if _SIMPLE_IDENTIFIER.fullmatch(name) else f"`{name.replace('`', '``')}`"
