"""Extracts what code completion shows of a symbol: its signature, its type and its comment."""

from collections.abc import Iterator

from cindex.libclang.api import MACRO_DEFINITION, as_text, clang
from cindex.libclang.binding import Cursor
from cindex.model.facts import NO_DETAILS, SymbolDetails

# Values of CXCompletionChunkKind. _FIXED_TEXTS has the kinds whose text is not read from clang.
_OPTIONAL, _NAME, _PLACEHOLDER, _INFORMATIVE, _RESULT_TYPE = 0, 1, 3, 4, 15
_FIXED_TEXTS = {_NAME: "", 6: "(", 7: ")", 12: "<", 13: ">", 14: ", "}
_DEPRECATED = 1  # CXAvailabilityKind
_SNIPPET_ESCAPES = str.maketrans({mark: f"\\{mark}" for mark in "$}\\"})


def completion_details(cursor: Cursor, comment: str) -> SymbolDetails:
    if cursor.kind == MACRO_DEFINITION and not clang.Cursor_isMacroFunctionLike(cursor):
        return NO_DETAILS
    template_arguments = signature = snippet = result_type = ""
    placeholders = 0
    for kind, text in _chunks(clang.getCursorCompletionString(cursor)):
        if kind == _NAME:
            signature = snippet = ""  # Both hold only the text after the name.
        elif kind == _RESULT_TYPE:
            result_type = text
        elif kind == _PLACEHOLDER:
            placeholders += 1
            signature += text
            snippet += f"${{{placeholders}:{text.translate(_SNIPPET_ESCAPES)}}}"
        else:
            signature += text
            snippet += "" if kind in (_OPTIONAL, _INFORMATIVE) else text
    is_deprecated = clang.getCursorAvailability(cursor) == _DEPRECATED
    return SymbolDetails(
        template_arguments, signature, snippet, result_type, comment, is_deprecated
    )


def specialization_details(cursor: Cursor) -> SymbolDetails:
    """Returns only the template arguments. Editors complete the primary template instead."""
    _, bracket, arguments = as_text(clang.getCursorDisplayName(cursor)).partition("<")
    return SymbolDetails(template_arguments=bracket + arguments if bracket else "<>")


def _chunks(completion: int | None) -> Iterator[tuple[int, str]]:
    """The kind and the text of each chunk of a CXCompletionString."""
    for number in range(clang.getNumCompletionChunks(completion)):
        kind = clang.getCompletionChunkKind(completion, number)
        if kind == _OPTIONAL:
            inner = _chunks(clang.getCompletionChunkCompletionString(completion, number))
            yield kind, "".join(text for _, text in inner)
        elif kind in _FIXED_TEXTS:
            yield kind, _FIXED_TEXTS[kind]
        else:
            yield kind, as_text(clang.getCompletionChunkText(completion, number))
