"""Parsing make logs, and `--from` with a log or with the checkout's own compile_commands.json."""

import json
import os
import random
import shlex
from pathlib import Path
from textwrap import dedent

import pytest

from cindex.base.errors import CindexError
from cindex.base.report import Reporter
from cindex.buildsystems.from_file import FromFile
from cindex.buildsystems.make.log import MAX_LINE_LENGTH, MakeLogParser
from cindex.buildsystems.make.shell import parse_line

LOG = """\
make[1]: Entering directory '@ROOT@/sub dir'
g++ -DNAME=\\"é\\" \\
    -c größe.cc -o a.o
make[1]: Leaving directory '@ROOT@/sub dir'
nvcc -c k.cu
"""


def parse_log(log, files=()):
    """Return each command as `directory: arguments`, for a checkout at /r that holds `files`."""

    def exists(path):
        return os.path.normpath(path) in files

    commands = MakeLogParser(Path("make.log"), Reporter(), ["/r"], exists).parse(dedent(log))
    return [f"{command.directory}: {' '.join(command.arguments)}" for command in commands]


def read_from(project, file):
    return FromFile().read_commands(project.context(from_file=str(file))).commands


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("gcc a.c b.c -o app", ["/r: gcc -o app a.c", "/r: gcc -o app b.c"]),
        ("(cd x; cc -c a.c) && cc -c b.c", ["/r/x: cc -c a.c", "/r: cc -c b.c"]),
        ("echo '  CC' a.o;cc -c a.c >/dev/null 2>&1 || exit 1", ["/r: cc -c a.c"]),
        ("if true; then ccache cc -c a.c; fi", ["/r: cc -c a.c"]),
        ("for f in a b; do cc -c $f.c; done", ["/r: cc -c a.c", "/r: cc -c b.c"]),
        ("sh -c 'cd x && cc -c a.c'", ["/r/x: cc -c a.c"]),
        ("CPATH=inc cc -I$PWD/x -I`pwd` -c a.c", ["/r: CPATH=inc cc -I/r/x -I/r -c a.c"]),
        ("A=1 OBJC_INCLUDE_PATH=inc cc -c a.m", ["/r: OBJC_INCLUDE_PATH=inc cc -c a.m"]),
        ("/bin/sh ../libtool --tag=CC --mode=compile gcc -c a.c", ["/r: gcc -c a.c"]),
        ("libtool: compile:  gcc -c a.c -fPIC", ["/r: gcc -c -fPIC a.c"]),
        ("gcc -c `test -f 'a.c' || echo '../s/'`a.c", ["/r: gcc -c ../s/a.c"]),
        ("cc -MF $base.Tpo $(touch x) -o $out -c a.c", ["/r: cc -MF $base.Tpo -o $out -c a.c"]),
        ("d=`echo a.o | sed s/o//`; cc -MF $d.Tpo -c a.c", ["/r: cc -MF $d.Tpo -c a.c"]),
        ("cc -include b.c -DF=c.c -c a.c", ["/r: cc -include b.c -DF=c.c -c a.c"]),
        ("./tools/compile -c a.c -o a.o", ["/r: ./tools/compile -c -o a.o a.c"]),
        ("[3/9] cc -c a.c", ["/r: cc -c a.c"]),
        ("2026-01-02T03:04:05.678Z cc -c \\\n2026-01-02T03:04:05.679Z a.c", ["/r: cc -c a.c"]),
        ("#7 1.234 + cc -c a.c", ["/r: cc -c a.c"]),
        ("rm -f a.cc b.cc", []),
        ("echo gcc -c a.c", []),
        ("    CC a.c", []),
        ("install -c a.c /usr/src", []),
        ("gcc -MM a.c", []),
        ("a.c:1:2: warning: isn't used", []),
        ("# cc -c a.c", []),
    ],
)
def test_the_compile_commands_in_one_line(line, commands):
    assert parse_log(f"{line}\n") == commands


def test_quoted_arguments_survive_a_round_trip():
    generator = random.Random(1)
    for _ in range(300):
        letters = "ab \t'\"\\$`();&|<>#*é=\udcff"
        arguments = [
            "".join(generator.choices(letters, k=generator.randint(1, 8))) for _ in range(4)
        ]
        escaped = " ".join("".join(f"\\{letter}" for letter in argument) for argument in arguments)
        for line in (shlex.join(arguments), escaped):
            [command] = parse_line(f"cc {line}", {}, lambda command, _: pytest.fail(command))
            assert command.arguments == ("cc", *arguments)


@pytest.mark.parametrize(
    ("enter", "leave"),
    [
        ("Entering directory '{}'", "Leaving directory '{}'"),
        ("Entering directory `{}'", "Leaving directory `{}'"),
        ("Verzeichnis „{}“ wird betreten", "Verzeichnis „{}“ wird verlassen"),
        ("on entre dans le répertoire «\xa0{}\xa0»", "on quitte le répertoire «\xa0{}\xa0»"),
        ("进入目录“{}”", "离开目录“{}”"),
    ],
)
def test_interleaved_sub_makes_are_separated_in_any_language(enter, leave):
    log = f"""
        make[1]: {enter.format("/r/a")}
        make[1]: {enter.format("/r/b")}
        cc -c a.c
        make[1]: {leave.format("/r/a")}
        cc -c generated.c
        make[1]: {leave.format("/r/b")}
        cc -c top.c
    """
    assert parse_log(log, {"/r/a/a.c"}) == [
        "/r/a: cc -c a.c",
        "/r/b: cc -c generated.c",
        "/r: cc -c top.c",
    ]


def test_an_ambiguous_directory_causes_a_warning(capsys):
    log = """
        make[1]: Entering directory '/r/a'
        make[1]: Entering directory '/r/b'
        cc -DA -c m.c
        cc -DB -c m.c
    """
    assert parse_log(log, {"/r/a/m.c", "/r/b/m.c"}) == [
        "/r/a: cc -DA -c m.c",
        "/r/b: cc -DB -c m.c",
    ]
    assert "--output-sync" in capsys.readouterr().err


def test_make_c_is_followed_without_a_directory_message():
    assert parse_log("make -C lib\ncc -c a.c\n", {"/r/lib/a.c"}) == ["/r/lib: cc -c a.c"]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.encode(),
        lambda text: text.rstrip().encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("nvcc", "\x1b[1;32mnvcc\x1b[0m\x1b[K").encode(),
        lambda text: b"caf\xe9: a warning\n" + text.encode(),
    ],
    ids=["clean", "bom", "powershell", "cr", "colour", "latin-1"],
)
def test_encodings_line_endings_and_colours_do_not_change_the_commands(project, encode):
    log = project.root / "build.txt"
    log.write_bytes(encode(LOG.replace("@ROOT@", str(project.root))))
    commands = read_from(project, log)
    assert [(c.directory, c.file, c.arguments) for c in commands] == [
        (
            f"{project.root}/sub dir",
            "größe.cc",
            ("g++", '-DNAME="é"', "-c", "-o", "a.o", "größe.cc"),
        ),
        (str(project.root), "k.cu", ("nvcc", "-c", "k.cu")),
    ]


def test_nothing_in_a_log_is_run(project):
    project.write("""
        //- make.log
        cc -DA="$(touch @ROOT@/ran)" `touch @ROOT@/ran` $(@ROOT@/lib-config) -c '$(touch ran).c'
        make[1]: Entering directory '@ROOT@/`touch ran`'
        ./cc -c a.c
        //- lib-config
        #!/bin/sh
        touch @ROOT@/ran
    """)
    (project.root / "lib-config").chmod(0o755)
    (project.root / "cc").symlink_to("lib-config")
    project.run("build", "--no-index", "--from", "make.log")
    assert set(project.database()) == {"$(touch ran).c", "`touch ran`/a.c"}
    assert not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ("", "holds no command"),
        ("  CC a.o\n  LD app\n", "holds no command"),
        ("cc -c a.c\ncc -c \\\n", "make.log:2: the log ends in the middle"),
        ("cc -c a.c\ncc -c -DA='b", "make.log:2: the log ends in the middle"),
        ("cc -c a.c\ncc -c -Iinc", "make.log:2: the log ends in the middle"),
        ("\n" + "a" * MAX_LINE_LENGTH + "a", "make.log:2: the line is over"),
    ],
    ids=range(6),
)
def test_an_unusable_log_is_refused(project, log, cause):
    (project.root / "make.log").write_text(log)
    with pytest.raises(CindexError, match=cause):
        read_from(project, project.root / "make.log")


def test_the_users_database_is_still_read_after_cindex_overwrites_it(project):
    entries = [{"directory": "src", "file": "a.c", "command": "cc -DUSERS -Iinc -c a.c"}]
    project.write(f"//- src/a.c\n//- compile_commands.json\n{json.dumps(entries)}")
    project.run("build", "--no-index", "--from", "compile_commands.json")
    first = project.database()
    project.run("build", "--no-index")
    assert project.database() == first
    assert {"-DUSERS", f"-I{project.root}/src/inc"} <= set(first["src/a.c"])


def test_the_database_that_cindex_wrote_is_refused_as_input(project):
    project.write("//- a.c\n").run("build", "--no-index")
    failed = project.run("build", "--from", "compile_commands.json", status=2)
    assert "is what cindex wrote" in failed.stderr
