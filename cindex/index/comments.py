"""Comments as an editor shows them."""

import re

_COMMENT_MARKS = re.compile(r"^[ \t]*(?://[/!]?<?|/\*[*!]?<?|\*(?!/))|\*+/[ \t]*$", re.MULTILINE)


def comment_text(comment: str) -> str:
    """Without its marks, and without the indentation of its first line."""
    lines = _COMMENT_MARKS.sub("", comment.replace("\r\n", "\n")).strip("\n").split("\n")
    indent = len(lines[0]) - len(lines[0].lstrip())
    text = "\n".join(line[:indent].lstrip() + line[indent:] for line in lines).rstrip()
    return text if text.strip("/*-= \t\n") else ""
