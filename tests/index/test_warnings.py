"""What a query says that its answer may lack."""

import os

import pytest

PROJECT = """
    //- Makefile
    all:
    \tgcc -c main.c broken.c
    //- api.h
    int save(void), tidy(void), hook(void);
    #define SAVE() save()
    //- main.c
    #include "api.h"
    int (*pointer)(void) = hook;
    int main(void) {
    #ifdef _WIN32
      save();
    #else
      tidy(); /* save */
    #endif
      return save();
    }
    //- broken.c
    #include "api.h"
    int f(void) { return 1 +; }
    save save;
    //- gpu/kernel.c
    int g(void) { return save(); }
    const char *text = "tidy";
"""


@pytest.fixture
def built(project):
    project.write(PROJECT).run("build", "--no-infer", "--clangd", "none")
    return project


def test_code_that_the_index_lacks_is_named_in_one_line(built):
    assert built.run("refs", "save").stderr == (
        "save also appears in broken.c, which has errors, and in gpu/kernel.c, which no"
        " configuration compiles, and in a skipped `#if` branch of main.c:"
        " see `cindex refs --text save`.\n"
    )
    assert built.run("refs", "tidy").stderr == ""
    assert "g also appears in gpu/kernel.c" in built.run("def", "g", status=1).stderr
    assert "address is taken at main.c:2" in built.run("callers", "hook", status=1).stderr
    found = built.run("refs", "--text", "save").stdout.splitlines()
    as_text = [line.partition(": ")[0] for line in found if line.endswith(" [text]")]
    assert as_text == [
        "api.h:2:16",
        "broken.c:3:1",
        "gpu/kernel.c:1:22",
        "main.c:5:3",
    ]
    assert found[0] == "main.c:9:10: return save();"
    (built.root / "gpu/kernel.c").unlink()
    built.run("build")
    assert "kernel" not in built.run("refs", "save").stderr


def test_a_query_does_not_read_a_pipe_that_replaced_a_source(built):
    (built.root / "main.c").unlink()
    os.mkfifo(built.root / "main.c")
    for query in (["refs", "--text", "tidy"], ["callers", "tidy"], ["show", "main"]):
        assert "main.c has changed" in built.run(*query, timeout=120).stderr


def test_a_stale_index_is_never_used_in_silence(built):
    def warning():
        return built.run("def", "tidy", status=1).stderr.splitlines()[-1]

    main, original = built.root / "main.c", (built.root / "main.c").read_text()
    main.write_text("\n" + original)
    assert warning().startswith("main.c has changed") and "`cindex build`" in warning()
    assert "1 file changed since the last build" in built.run("status").stdout
    main.write_text(original)
    assert "changed" not in warning()
    built.write("//- more/new.c\nint fresh;\n")
    assert warning().startswith("more/new.c has changed")
    main.unlink()
    assert built.json("status")["changed_files"] == 2


def test_failing_inferred_sources_are_part_of_each_summary(project):
    project.write("//- Makefile\nall:\n\tgcc -c a.c\n//- a.c\nint a;\n//- b.c\nint b = ;\n")
    said = project.run("build", "--infer", "b.c", "--clangd", "none").stderr
    assert "1 unit: 1 clean; 1 inferred, 1 of them with errors" in said and "cindex check" in said
    assert "1 of 1 unit clean; 1 inferred source with errors" in project.run("check").stderr


def test_a_definition_that_omits_its_header_is_pointed_out(indexer):
    files = '//- k.h\nint kernel();\n//- cpu.cc\n#include "k.h"\nint kernel() { return 0; }\n'
    indexer.write(files + "//- gpu.cc\nint kernel() { return 1; }\n").build()
    assert "defines kernel too" in indexer.project.run("def", "k.h:1:5").stderr
    assert indexer.project.run("def", "kernel").stderr == ""
