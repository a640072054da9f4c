"""Tests launchers, response files, unity files, duplicate commands and writing the database."""

import pytest

from cindex.base.errors import CindexError
from cindex.compdb.io import response_files
from cindex.compdb.io.write import notify_clangd, write_database
from cindex.compdb.paths.globs import source_glob_filter


@pytest.mark.parametrize(
    "launcher",
    [
        "ccache g++",
        "/usr/bin/ccache distcc icecc /usr/bin/g++",
        "some-new-cache g++",
        "LC_ALL=C CC=/usr/bin/gcc env -u X A=b nice -n 5 g++",
        "cmake -E env A=1 sccache g++",
        "cmake -E __run_co_compile --tidy=clang-tidy --source=a.cpp -- g++",
        "/bin/bash ../libtool --tag=CXX --mode=compile g++",
        "mkdir -p out && g++",
    ],
)
def test_launchers_change_nothing(translator, launcher):
    plain, launched = translator.entries("g++ -DA -Iinc -c a.c", f"{launcher} -DA -Iinc -c b.c")
    assert launched.flags == plain.flags
    assert "c++" in plain.flags


@pytest.mark.parametrize(
    "command", ["cd sub && gcc -Iinc -c a.c && touch done", "sh -c 'cd sub; gcc -Iinc -c a.c'"]
)
def test_a_command_may_change_directory(translator, command):
    translator.project.write("//- sub/a.c\n")
    path = translator.write_raw_database(
        [{"directory": "@ROOT@", "file": "a.c", "command": command}]
    )
    translator.project.run("build", "--from", path, "--no-index")
    assert f"-I{translator.root}/sub/inc" in translator.project.database()["sub/a.c"]


def test_assignments_supply_include_directories(translator):
    translator.project.write("//- x/x.h\n//- y/y.h\n//- a.cpp\n#include <x.h>\n#include <y.h>\n")
    entry = translator.assert_parses("CPATH=x CPLUS_INCLUDE_PATH=y C_INCLUDE_PATH=z g++ -c a.cpp")
    assert f"{translator.root}/z" not in entry.flags


def test_response_files_nest(translator, capsys):
    translator.project.write(
        "//- d/outer.rsp\n-DA @inner.rsp -DC\n//- d/inner.rsp\n'-DB=two words'\n"
    )
    flags = translator.flags("g++ @d/outer.rsp @a.cpp.o.modmap @gone.rsp -c a.cpp")
    assert [flag for flag in flags if flag[:2] == "-D"] == ["-DA", "-DB=two words", "-DC"]
    assert capsys.readouterr().err.count("is absent") == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"0": "@1", "1": "@0"}, "includes itself"),
        ({str(n): f"@{n + 1}" for n in range(response_files.MAX_DEPTH + 1)}, "nested more than"),
        ({str(n): f"@{n + 1} " * 2 + "-w " * 500 for n in range(30)}, "arguments"),
        ({"0": "-DA\0"}, "not text"),
    ],
)
def test_a_bad_response_file_drops_only_its_entry(translator, capsys, files, message):
    for name, text in files.items():
        (translator.project.root / name).write_text("-w -w " + text)
    [entry] = translator.entries("gcc @0 -c a.c", "gcc -c b.c")
    assert entry.file.endswith("b.c")
    assert message in capsys.readouterr().err


def test_links_are_followed_into_the_checkout_only(translator, tmp_path):
    root = translator.project.write("//- real/a.c\n//- real/b.c\n").root
    (tmp_path / "view").symlink_to(root)
    (tmp_path / "vendor").mkdir()
    (root / "vendor").symlink_to(tmp_path / "vendor")
    (root / "link.c").symlink_to("real/b.c")
    a, b = translator.entries(
        f"gcc -I{tmp_path}/view/real -Ivendor -c {tmp_path}/view/real/a.c", "gcc -c link.c"
    )
    assert (a.file, b.file) == (f"{root}/real/a.c", f"{root}/real/b.c")
    assert {f"-I{root}/real", f"-I{root}/vendor"} <= set(a.flags)


def test_a_unity_file_is_replaced_by_its_members(translator):
    translator.project.write("""
        //- a.cpp
        static int helper() { return LEVEL; }
        //- b.cpp
        int b() { return helper(); }
        //- build/Unity/unity_0_cxx.cxx
        /* generated */
        #include "@ROOT@/a.cpp"
        #include "../../b.cpp"
        //- unity_engine.cpp
        #include "a.cpp"
        int main() {}
    """)
    a, b, engine = translator.entries(
        "g++ -DLEVEL=1 -c build/Unity/unity_0_cxx.cxx", "g++ -c unity_engine.cpp"
    )
    assert engine.file.endswith("unity_engine.cpp")
    assert translator.clang_errors(a) == ""
    assert "helper" in translator.clang_errors(b)
    assert translator.clang_errors(b.alternatives[0]) == ""


def test_each_distinct_command_is_kept_unless_one_is_preferred(translator):
    lines = ["gcc -DA -o Debug/a.o -c a.c", "gcc -DA -fPIC -c a.c", "gcc -DB -o Release/a.o -c a.c"]
    first, second = translator.entries(*lines)
    assert "-DA" in first.flags and "-DB" in second.flags
    [entry] = translator.entries(*lines, prefer=("Nothing", "Release/"))
    assert "-DB" in entry.flags


@pytest.mark.parametrize(
    ("glob", "excluded"),
    [
        ("test", ["test/a.c", "src/test/b.c"]),
        ("./test/", ["test/a.c"]),
        ("/p/test", ["test/a.c"]),
        ("src/*.c", ["src/a_test.c"]),
        ("src/**/*.c", ["src/test/b.c", "src/a_test.c"]),
        ("*_test.[a-c]", ["src/a_test.c"]),
        ("[!a].c", ["src/test/b.c"]),
        ("[", []),
    ],
)
def test_exclude_globs(glob, excluded):
    is_excluded = source_glob_filter("/p", [glob])
    files = ["test/a.c", "src/test/b.c", "src/a_test.c"]
    assert [file for file in files if is_excluded(f"/p/{file}")] == excluded


def test_exclude_narrows_the_entries_but_not_to_nothing(translator):
    [entry] = translator.entries("gcc -c a.c", "gcc -c t/b.c", exclude=("t",))
    assert entry.file.endswith("a.c")
    with pytest.raises(CindexError, match="every source"):
        translator.entries("gcc -c a.c", exclude=("*.c",))


def test_reordered_commands_do_not_rewrite_the_database(translator):
    entries = translator.entries("gcc -c a.c", "gcc -c b.c")
    assert not write_database(translator.project.context(), entries[::-1])
    assert write_database(translator.project.context(), entries[:1])


def test_notifying_clangd_changes_the_bytes_and_not_the_entries(translator):
    entries, project = translator.entries("gcc -c a.c"), translator.project
    context, unmarked = project.context(), project.database()
    contents = []
    for mark in ("one", "two", "one"):
        notify_clangd(context, mark)
        assert not write_database(context, entries)
        assert project.database() == unmarked
        contents.append(context.workspace.database.read_bytes())
    assert contents[0] == contents[2] != contents[1]
    context.workspace.database.write_text("[]")
    notify_clangd(context, "one")
    assert context.workspace.database.read_text() == "[]"
