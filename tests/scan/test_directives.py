"""The scanner for preprocessor directives."""

import pytest

from cindex.scan.directives import (
    Directive,
    Include,
    find_directives,
    find_includes,
    read_source,
    split_code,
)


def test_includes_are_found_whatever_the_conditions():
    text = '#include "a.h"\n#if 0\n  #  include_next<b//c.h> // Why.\n#endif\n#import "d e.h"\n'
    assert find_includes(text) == [
        Include(1, "a.h", is_quoted=True),
        Include(3, "b//c.h", is_quoted=False),
        Include(5, "d e.h", is_quoted=True),
    ]


@pytest.mark.parametrize(
    "text",
    [
        '// #include "a.h"',
        '// Continued. \\\n#include "a.h"',
        '/*\n#include "a.h"\n*/',
        'auto s = "#include <a.h>";',
        'auto s = R"x(\n)"\n#include "a.h"\n)x";',
        "#include HEADER",
        '#include "a.h',
        '#include ""',
    ],
)
def test_text_that_names_no_included_file(text):
    assert find_includes(text) == []


def test_an_argument_loses_its_comments_and_line_continuations():
    text = '#if A\\\n&&/* One.\nTwo. */B // Three.\n#define URL "http://x"\n#endif'
    assert find_directives(text) == [
        Directive(1, "if", "A && B"),
        Directive(4, "define", 'URL "http://x"'),
        Directive(5, "endif", ""),
    ]


def test_split_code_gives_the_code_before_each_comment_and_directive():
    assert list(split_code("a /**/ b\n#undef X\nc")) == [
        ("a ", None, 6),
        (" b\n", Directive(2, "undef", "X"), 17),
        ("\nc", None, 19),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_source_is_read_in_any_encoding_and_with_any_line_ending(tmp_path, encoding, newline):
    (tmp_path / "a.cc").write_text('int a;\n#include "é.h"\n', encoding, newline=newline)
    assert read_source(tmp_path / "a.cc") == 'int a;\n#include "é.h"\n'


def test_an_unreadable_source_is_empty(tmp_path):
    assert read_source(tmp_path / "absent.cc") == read_source(tmp_path) == ""
