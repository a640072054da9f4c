"""Globs for sources and for compilers: `*` stays within a name, and `**` does not."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

_PIECE = re.compile(r"\*\*/|\*\*|\[!?[^\]/]+\]|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def exclusion_filter(root: Path, globs: Iterable[str]) -> Callable[[str], bool]:
    """Whether an absolute path matches, as for `--exclude` and `--infer`.

    As in .gitignore, a directory stands for all that it holds, and a glob with no slash matches a
    name at any depth.
    """
    inside = re.escape(str(root).rstrip("/")) + "/"
    patterns = []
    for glob in globs:
        glob = glob.replace("\\", "/").rstrip("/")
        depth = "" if "/" in glob else _WILDCARDS["**/"]
        patterns.append(inside + depth + _pattern(glob.removeprefix("./").lstrip("/")))
        if glob.startswith("/"):
            patterns.append(_pattern(glob))
    return _any_of(f"{pattern}(?:/.*)?" for pattern in patterns)


def driver_permission(globs: Iterable[str]) -> Callable[[str], bool]:
    """Whether a compiler's path is allowed. As for clangd, commas may part several globs."""
    return _any_of(_pattern(each) for glob in globs for each in glob.split(",") if each)


def _any_of(patterns: Iterable[str]) -> Callable[[str], bool]:
    expression = re.compile("|".join(patterns) or "(?!)", re.S)
    return lambda path: expression.fullmatch(path) is not None


def _pattern(glob: str) -> str:
    return "".join(map(_piece_pattern, _PIECE.findall(re.sub(r"\*{3,}", "**", glob))))


def _piece_pattern(piece: str) -> str:
    if piece in _WILDCARDS:
        return _WILDCARDS[piece]
    if len(piece) == 1 or piece == "[!]":
        return re.escape(piece)
    ranges = re.findall(r"(.)(?:-(.))?", piece[1:-1].removeprefix("!"), re.S)
    members = "".join("-".join(map(re.escape, sorted((low, high or low)))) for low, high in ranges)
    return f"[^/{members}]" if piece[1] == "!" else f"[{members}]"
