"""Checks cindex's make log parser against compiledb, an independent parser of the same format.

compiledb is GPL-3, so it is run as a program and never imported. It executes every `$(...)` in a
log, so it is only given logs that these tests produce, and those contain no substitution.
"""

import json
import random
import shlex
import subprocess
import sys

from support import need

from cindex.base.report import Reporter
from cindex.buildsystems.make.log import MakeLogParser


def assert_parsers_agree(project, log_text, expected_count):
    assert "`" not in log_text and "$" not in log_text
    log, output = project.root / "make.log", project.root / "compiledb.json"
    log.write_text(log_text)
    options = ["--no-build", "--no-strict", "--parse", log, "--output", output]
    subprocess.run([sys.executable, "-m", "compiledb", *options], cwd=project.root, check=True)
    # cindex moves the source to the end of the command, and compiledb leaves it in place.
    expected = []
    for entry in json.loads(output.read_bytes()):
        options = [argument for argument in entry["arguments"] if argument != entry["file"]]
        expected.append((entry["directory"], entry["file"], (*options, entry["file"])))
    parser = MakeLogParser(log, Reporter(), [str(project.root)], lambda path: True)
    actual = [(each.directory, each.file, each.arguments) for each in parser.parse(log_text)]
    assert sorted(actual) == sorted(expected)
    assert len(actual) == expected_count


def test_the_dry_run_of_a_recursive_make(project):
    project.write(r"""
        //- Makefile
        CFLAGS = -O2 -DNAME=\"a\" '-DPAIR=a b' -DEMPTY='' -I../include
        all: sub main.o
        sub: ; $(MAKE) -C lib
        //- main.c
        //- lib/Makefile
        all: quiet.o wrapped.o plain.o
        quiet.o: ; @printf '  CC %s\n' $@ 1>&2; gcc -std=c11 -MMD -o $@ -c quiet.c
        wrapped.o: ; ccache g++ -isystem /opt/include -c wrapped.cpp -o $@
        //- lib/plain.cc
    """)
    command = [need("make"), "-Bnkw"]
    log_text = subprocess.check_output(command, cwd=project.root, env={}, text=True)
    assert_parsers_agree(project, log_text, expected_count=4)


def test_randomly_quoted_arguments_and_continued_lines(project):
    generator, lines = random.Random(1), []
    for number in range(100):
        values = ("".join(generator.choices("ab =;&|()<>#*", k=6)) for _ in range(3))
        arguments = [shlex.quote(f"-DX={value}") for value in values]
        separator = generator.choice([" ", "\t", " \\\n  "])
        lines.append(separator.join(["gcc", *arguments, "-c", f"source{number}.c\n"]))
    assert_parsers_agree(project, "".join(lines), expected_count=100)
