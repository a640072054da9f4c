"""Patterns for the text of C and C++ that is not code. They need `re.DOTALL`."""

COMMENT = r"//(?:[^\n\\]+|\\.)*|/\*.*?\*/"
LITERAL = (
    r""""(?<=R")(?P<end>[^(\s"]{0,16})\(.*?\)(?P=end)"|"(?:[^"\\\n]|\\.)*"|'(?:\\.[^'\n]*|.)'"""
)
