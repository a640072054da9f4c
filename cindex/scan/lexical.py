"""Patterns for the text of C and C++ that is not code. They need `re.DOTALL`.

Each choice starts with a plain character, outside any group: only then does `re` skip ahead fast.
"""

COMMENT = r"//(?:[^\n\\]+|\\.)*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/"
LITERAL = (
    r""""(?<=R")(?P<end>[^(\s"]{0,16})\(.*?\)(?P=end)"|"(?:[^"\\\n]|\\.)*"|'(?:\\.[^'\n]*|.)'"""
)

_NON_IDENTIFIER = {
    code: " " for code in range(256) if not (chr(code).isalnum() or chr(code) == "_")
}


def identifiers_in(text: str) -> set[str]:
    """Numbers count too. `translate` is several times faster than a regular expression."""
    return set(text.translate(_NON_IDENTIFIER).split())
