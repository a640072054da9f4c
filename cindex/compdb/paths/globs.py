"""Matches paths against globs. `**` matches across slashes, and `*` does not."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

_GLOB_TOKEN = re.compile(r"\*\*/|\*\*|\[!?[^\]/]+\]|.", re.S)
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def source_glob_filter(root: Path, globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether an absolute path matches the globs of `--exclude` or `--infer`.

    As in .gitignore, a directory matches everything below it, and a glob without a slash matches
    a name at any depth.
    """
    root_prefix = re.escape(str(root).rstrip("/")) + "/"
    patterns = []
    for glob in globs:
        glob = glob.replace("\\", "/").rstrip("/")
        any_parents = "" if "/" in glob else _WILDCARDS["**/"]
        relative = glob.removeprefix("./").lstrip("/")
        patterns.append(root_prefix + any_parents + _glob_to_regex(relative))
        if glob.startswith("/"):  # The slash can mean the checkout's root or the file system's.
            patterns.append(_glob_to_regex(glob))
    return _matches_any(f"{pattern}(?:/.*)?" for pattern in patterns)


def query_driver_filter(globs: Iterable[str]) -> Callable[[str], bool]:
    """A test of whether a compiler's path matches. As in clangd, commas can separate globs."""
    return _matches_any(_glob_to_regex(each) for glob in globs for each in glob.split(",") if each)


def _matches_any(patterns: Iterable[str]) -> Callable[[str], bool]:
    expression = re.compile("|".join(patterns) or "(?!)", re.S)  # `(?!)` matches nothing.
    return lambda path: expression.fullmatch(path) is not None


def _glob_to_regex(glob: str) -> str:
    return "".join(map(_token_to_regex, _GLOB_TOKEN.findall(re.sub(r"\*{3,}", "**", glob))))


def _token_to_regex(token: str) -> str:
    if token in _WILDCARDS:
        return _WILDCARDS[token]
    if len(token) == 1 or token == "[!]":
        return re.escape(token)
    # The token is a character class, such as [a-c] or [!x].
    ranges = re.findall(r"(.)(?:-(.))?", token[1:-1].removeprefix("!"), re.S)
    members = "".join("-".join(map(re.escape, sorted((low, high or low)))) for low, high in ranges)
    return f"[^/{members}]" if token[1] == "!" else f"[{members}]"
