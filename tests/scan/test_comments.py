"""Which comment documents a declaration. In each sample, `$` marks the declared name."""

import pytest

from cindex.scan.comments import DocComments


@pytest.mark.parametrize(
    ("text", "kind", "expected"),
    [
        ("// One.\n// Two.\nint $f();", "function", "One.\nTwo."),
        ("// Far.\n\n/// Near.\ntemplate <class T>\nT\n$f();", "function", "Near."),
        ("/**\n * Block.\n */\r\nint $f();", "function", "Block."),
        ("// Of g.\nint g();\nint $f();", "function", ""),
        ("// Of the include.\n#include <a>\nint $f();", "function", ""),
        ("int g();  // Of g,\n          // still.\nint $f();", "function", ""),
        ("int $x;  // After.", "variable", "After."),
        ("int $f();  // After.", "function", ""),
        ("enum { a,  ///< Of a.\n$b };", "enumerator", ""),
        ('const char* s = "// no"\n, *$t;', "variable", ""),
        ('auto s = R"(\n src/*.cc\n)";\n/* Real. */\nint $f();', "function", "Real."),
        ("// ------\nint $f();", "function", ""),
        ("// Above.\n#define $M", "macro", ""),
    ],
)
def test_the_comment_is_chosen_by_clangs_rules(text, kind, expected):
    lines_before = text.partition("$")[0].split("\n")
    comments = DocComments(text.replace("$", "").encode())
    assert comments.for_declaration(len(lines_before), len(lines_before[-1]) + 1, kind) == expected


def test_the_comment_of_a_later_redeclaration_is_stored(indexer):
    indexer.write('//- a.h\nclass A;\n/// Of A.\nclass A {};\n//- a.cc\n#include "a.h"\n').build()
    assert indexer.rows("SELECT comment FROM details") == [("Of A.",)]
