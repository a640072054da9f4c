"""Patterns for the text of C and C++ that is not code. They need `re.DOTALL`.

Each choice starts with a plain character, outside any group: only then does `re` skip ahead fast.
"""

COMMENT = r"//(?:[^\n\\]+|\\.)*|/\*[^*]*\*+(?:[^/*][^*]*\*+)*/"
LITERAL = (
    r""""(?<=R")(?P<end>[^(\s"]{0,16})\(.*?\)(?P=end)"|"(?:[^"\\\n]|\\.)*"|'(?:\\.[^'\n]*|.)'"""
)
