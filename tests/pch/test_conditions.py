"""The evaluation of `#if`, and the recognition of include guards, without clang."""

import subprocess

import pytest
from support import need

from cindex.indexer.cxx.pch.conditions import ConditionEvaluator
from cindex.indexer.cxx.pch.scanned_file import ScannedFile
from cindex.indexer.cxx.search_path import Origin

MACROS = {
    "ONE": " 1",
    "SELF": " SELF",
    "USE_X": " 1",
    "AT_LEAST": "(a, b) ((ONE << 16) >= ((a) << 16) + (b))",
    "USE": "(F) USE_ ## F",
}
EXPRESSIONS = [
    *("ONE", "!ONE", "TWO", "SELF", "defined ONE && !defined(TWO)", "1 + 2 * 3 == 7", "010 == 8"),
    *("0x10UL > 15 ? 0 : 1", "AT_LEAST(1, 0)", "AT_LEAST(1, 1)", "USE(X)", "USE(Y)", "-1 < 0"),
    *("1 || 0 && 0", "6 & 1 | 0", "8 - 4 - 4", "~0 == -1", "7 / 2 == 3 && 7 % 2"),
    *("-1 / 2", "-7 % 2 == -1", "7 / -2 == -3"),
]


def test_conditions_agree_with_the_compiler():
    text = "".join(f"#define {name}{body}\n" for name, body in MACROS.items())
    text += "".join(f"#if {each}\nyes\n#else\nno\n#endif\n" for each in EXPRESSIONS)
    command = [need("gcc"), "-E", "-P", "-"]
    expected = subprocess.run(
        command, input=text, text=True, capture_output=True, check=True
    ).stdout
    evaluator = ConditionEvaluator(MACROS, lambda name: False)
    assert ["yes" if evaluator.is_true(e) else "no" for e in EXPRESSIONS] == expected.split()


@pytest.mark.parametrize("text", ["", "(", "1 +", "USE(", "defined", "1 / 0", "1x", "(" * 5000])
def test_a_malformed_condition_is_false(text):
    assert not ConditionEvaluator(MACROS, lambda name: False).is_true(text)


@pytest.mark.parametrize(
    ("text", "is_guarded"),
    [
        ("// x\n#ifndef A\n#define A\nint a;\n#endif // A\n", True),
        ("#if !defined(A)\n#define A\n#if B\n#else\n#endif\n#endif", True),
        ("#pragma once\r\nint a;\r\n", True),
        ("#ifndef A\n#define A\n#endif\nint a;\n", False),
        ("#ifndef A\n#define A\n#else\nint a;\n#endif\n", False),
        ("/*\n#pragma once\n*/\n", False),
        ('auto s = R"x(\n#pragma once\n)x";\n', False),
    ],
)
def test_include_guards_are_recognised(tmp_path, text, is_guarded):
    (tmp_path / "a.h").write_text(text, newline="")
    assert ScannedFile(str(tmp_path / "a.h"), Origin.PROJECT).is_guarded == is_guarded
