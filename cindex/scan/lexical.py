"""Regular expressions for the comments, literals and identifiers of C and C++. Use `re.DOTALL`.

Each alternative of `COMMENT` and `LITERAL` starts with a plain character outside any group, because
only then does `re` skip ahead quickly.
"""

COMMENT = r"//(?:[^\n\\]+|\\.)*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/"
LITERAL = (
    r""""(?<=R")(?P<end>[^(\s"]{0,16})\(.*?\)(?P=end)"|"(?:[^"\\\n]|\\.)*"|'(?:\\.[^'\n]*|.)'"""
)
IDENTIFIER = r"[\w\u0100-\U0010ffff]+"  # Agrees with `identifiers_in`.

_SEPARATORS = {code: " " for code in range(256) if not (chr(code).isalnum() or chr(code) == "_")}


def identifiers_in(text: str) -> set[str]:
    """The identifiers and numbers in a text. `translate` is several times faster than `re`."""
    return set(text.translate(_SEPARATORS).split())
