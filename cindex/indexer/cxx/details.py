"""What an editor shows when it offers a symbol: its signature, its type and its comment."""

from collections.abc import Iterator

from cindex.libclang.api import MACRO_DEFINITION, Cursor, clang, take_utf8
from cindex.model.facts import NO_DETAILS, SymbolDetails

_OPTIONAL, _NAME, _PLACEHOLDER, _INFORMATIVE, _RESULT_TYPE = 0, 1, 3, 4, 15  # Kinds of chunks.
_FIXED_TEXTS = {_NAME: "", 6: "(", 7: ")", 12: "<", 13: ">", 14: ", "}
_DEPRECATED = 1
_SNIPPET_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "$}\\"})


def describe(cursor: Cursor, comment: str) -> SymbolDetails:
    if cursor.kind == MACRO_DEFINITION and not clang.Cursor_isMacroFunctionLike(cursor):
        return NO_DETAILS
    signature = snippet = result_type = ""
    placeholders = 0
    for kind, text in _chunks(clang.getCursorCompletionString(cursor)):
        if kind == _NAME:
            signature = snippet = ""
        elif kind == _RESULT_TYPE:
            result_type = text
        elif kind == _PLACEHOLDER:
            placeholders += 1
            escaped = text.translate(_SNIPPET_ESCAPES)
            signature, snippet = signature + text, f"{snippet}${{{placeholders}:{escaped}}}"
        else:
            signature += text
            snippet += "" if kind in (_OPTIONAL, _INFORMATIVE) else text
    is_deprecated = clang.getCursorAvailability(cursor) == _DEPRECATED
    return SymbolDetails("", signature, snippet, result_type, comment, is_deprecated)


def describe_specialization(cursor: Cursor) -> SymbolDetails:
    """An editor offers only the template, and tells its specializations by their arguments."""
    _, bracket, arguments = take_utf8(clang.getCursorDisplayName(cursor)).partition("<")
    return SymbolDetails(bracket + arguments or "<>")


def _chunks(completion: int | None) -> Iterator[tuple[int, str]]:
    for number in range(clang.getNumCompletionChunks(completion)):
        kind = clang.getCompletionChunkKind(completion, number)
        if kind == _OPTIONAL:
            inner = _chunks(clang.getCompletionChunkCompletionString(completion, number))
            yield kind, "".join(text for _, text in inner)
        elif kind in _FIXED_TEXTS:
            yield kind, _FIXED_TEXTS[kind]
        else:
            yield kind, take_utf8(clang.getCompletionChunkText(completion, number))
