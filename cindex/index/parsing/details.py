"""What an editor shows when it offers a symbol: its signature, its type and its comment."""

import re
from collections.abc import Iterator

from cindex.index.facts import Details
from cindex.libclang.api import Cursor, clang, take

_OPTIONAL, _NAME, _PLACEHOLDER, _INFORMATIVE, _RESULT_TYPE = 0, 1, 3, 4, 15  # Kinds of chunks.
_DEPRECATED = 1


def describe(cursor: Cursor, comment: str) -> Details:
    signature = snippet = result_type = ""
    placeholders = 0
    for kind, text in _chunks(clang.getCursorCompletionString(cursor)):
        if kind == _NAME:
            signature = snippet = ""
        elif kind == _RESULT_TYPE:
            result_type = text
        elif kind == _PLACEHOLDER:
            placeholders += 1
            escaped = re.sub(r"([$}\\])", r"\\\1", text)
            signature, snippet = signature + text, f"{snippet}${{{placeholders}:{escaped}}}"
        else:
            signature += text
            snippet += "" if kind in (_OPTIONAL, _INFORMATIVE) else text
    is_deprecated = clang.getCursorAvailability(cursor) == _DEPRECATED
    return Details(
        "", _valid(signature), _valid(snippet), _valid(result_type), comment, is_deprecated
    )


def describe_specialization(cursor: Cursor) -> Details:
    """An editor offers only the template, and tells its specializations by their arguments."""
    _, bracket, arguments = _valid(take(clang.getCursorDisplayName(cursor))).partition("<")
    return Details(bracket + arguments or "<>")


def _chunks(completion: int | None) -> Iterator[tuple[int, str]]:
    for number in range(clang.getNumCompletionChunks(completion)):
        kind = clang.getCompletionChunkKind(completion, number)
        if kind == _OPTIONAL:
            inner = _chunks(clang.getCompletionChunkCompletionString(completion, number))
            yield kind, "".join(text for _, text in inner)
        else:
            yield kind, take(clang.getCompletionChunkText(completion, number))


def _valid(text: str) -> str:
    return text.encode(errors="replace").decode()
