"""Tests splitting command lines, against shlex, a real shell and GCC."""

import os
import random
import shlex
import subprocess

import pytest

from cindex.compdb.io.quoting import ShellSplitter, split_response_file, split_shell, split_windows

ALPHABET = "ab-=/ \t\n\\\\\"\"''$`;#é头\u00a0\x1f"


def random_arguments(rng, alphabet=ALPHABET):
    return ["".join(rng.choices(alphabet, k=rng.randrange(7))) for _ in range(rng.randrange(1, 6))]


def quote_randomly(rng, argument):
    """Quote each character in a random one of the shell's three ways."""
    pieces = []
    for character in argument:
        ways = [
            shlex.quote(character),
            '"\\' + character + '"' if character in '\\"$`' else f'"{character}"',
        ]
        pieces.append(rng.choice(ways if character == "\n" else [*ways, "\\" + character]))
    return "".join(pieces) or "''"


@pytest.mark.parametrize("alphabet", [ALPHABET, "ab \\\"'"])
def test_splitting_undoes_any_shell_quoting(alphabet):
    rng, splitter = random.Random(1), ShellSplitter()
    for _ in range(2000):
        arguments = random_arguments(rng, alphabet)
        assert splitter.split(shlex.join(arguments)) == arguments
        line = " ".join(quote_randomly(rng, argument) for argument in arguments)
        assert splitter.split(line) == arguments


def test_splitting_agrees_with_a_real_shell():
    rng = random.Random(2)
    pieces = [
        "a",
        "-D",
        " ",
        "  ",
        "\\ ",
        '\\"',
        "\\\\",
        "\\\n",
        "'x \\'",
        '"y\\z \\$"',
        '""',
        "'\"'",
    ]
    lines = ["w " + "".join(rng.choices(pieces, k=8)) for _ in range(300)]
    script = "".join(f"printf '%s\\0' {line}\nprintf '\\1'\n" for line in lines)
    printed = os.fsdecode(subprocess.run(["sh"], input=script.encode(), capture_output=True).stdout)
    expected = [arguments.split("\0")[:-1] for arguments in printed.split("\1")[:-1]]
    assert [split_shell(line) for line in lines] == expected


def test_splitting_undoes_windows_quoting():
    rng = random.Random(3)
    for _ in range(3000):
        arguments = random_arguments(rng, ALPHABET.replace("\n", ""))
        assert split_windows(subprocess.list2cmdline(arguments)) == arguments


def test_response_files_split_as_in_gcc(tmp_path):
    text = r"""-DA='a\'b' -DB="c\d e" -DC=f\ g""" + '\r\n\t-DD=\\"h\\"'
    (tmp_path / "flags").write_text(text)
    command = ["gcc", "@flags", "-E", "-dM", "-x", "c", os.devnull]
    macros = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    arguments = split_response_file(text)
    assert len(arguments) == 4
    assert {f"#define {argument[2]} {argument[4:]}" for argument in arguments} <= set(macros)


@pytest.mark.parametrize(
    ("split", "line", "arguments"),
    [
        (split_shell, "a $(b c) `d`", ["a", "$(b", "c)", "`d`"]),
        (split_shell, 'a "b c', ["a", "b c"]),
        (split_shell, "a b\\", ["a", "b\\"]),
        (
            split_windows,
            r'C:\a\g++.exe "D:\my dir\\" -DA="x ""y"""',
            [r"C:\a\g++.exe", "D:\\my dir\\", '-DA=x "y"'],
        ),
    ],
)
def test_substitutions_and_unclosed_quotes_stay_text(split, line, arguments):
    assert split(line) == arguments
