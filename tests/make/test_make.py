"""Builds checkouts that have a Makefile, with the real make."""

import os

import pytest
from support import need

from cindex.buildsystems.make import dry_run
from cindex.buildsystems.make.runner import MakeRunner

MAKE_RAN = "Asking make"


def build(project, *arguments, **options):
    """Write the compilation database, and return cindex's messages."""
    return project.run("build", "--no-index", "--no-infer", *arguments, **options).stderr


def marker_macros(project):
    """Return each source's -DIN_... flags, which show where its command came from."""
    database = project.database()
    return {file: [flag for flag in database[file] if flag.startswith("-DIN")] for file in database}


def modification_times(project):
    files = (path for path in project.root.rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files if ".cindex" not in path.parts}


def test_recursive_make_gives_each_source_its_own_directory_and_flags(project):
    project.write("""
        //- Makefile
        MAKEFLAGS += --no-print-directory -j4
        all: main.o
        \t$(MAKE) -C a
        \tcd b && $(MAKE)
        \t@echo CC c/main.c; cd c && cc -DIN_C -c main.c other.c
        \trm -f a/main.c b/main.c
        CFLAGS = -DIN_ROOT
        //- a/Makefile
        CFLAGS = -DIN_A
        all: main.o
        //- b/Makefile
        CFLAGS = -DIN_B
        all: main.o
        //- main.c
        //- a/main.c
        //- b/main.c
        //- c/main.c
        //- c/other.c
    """)
    before = modification_times(project)
    build(project)
    assert marker_macros(project) == {
        "main.c": ["-DIN_ROOT"],
        "a/main.c": ["-DIN_A"],
        "b/main.c": ["-DIN_B"],
        "c/main.c": ["-DIN_C"],
        "c/other.c": ["-DIN_C"],
    }
    assert modification_times(project).keys() - before.keys() == {
        project.root / "compile_commands.json"
    }


def test_nvcc_that_compiles_and_links_at_once(project):
    need("nvcc", "/usr/local/cuda/bin/nvcc")
    project.write("""
        //- Makefile
        app: k.cu größe.cpp
        \tnvcc -ccbin g++ -arch=sm_80 -DIN_GPU='"é"' $^ -o $@ -lcudart
        //- k.cu
        //- größe.cpp
    """)
    build(project)
    assert marker_macros(project) == {"k.cu": ['-DIN_GPU="é"'], "größe.cpp": ['-DIN_GPU="é"']}
    assert "--cuda-host-only" in project.database()["k.cu"]


def test_up_to_date_targets_are_listed_and_missing_makefiles_are_made_in_a_copy(project):
    project.write("""
        //- Makefile
        include settings.mk made.mk
        -include a.d
        all: a.o
        Makefile settings.mk: configure
        \techo remade >> $@
        made.mk:
        \techo 'CFLAGS += -DIN_MADE' > $@
        %.d: %.c
        \tcc -MM $< > $@
        //- settings.mk
        CFLAGS = -DIN_SETTINGS
        //- configure
        //- a.c
        //- a.o
    """)
    before = modification_times(project)
    build(project)
    assert marker_macros(project) == {"a.c": ["-DIN_SETTINGS", "-DIN_MADE"]}
    changed = {path.name for path, _ in modification_times(project).items() - before.items()}
    assert changed == {"compile_commands.json"}


def test_make_runs_again_only_when_an_input_changes(project):
    project.write("""
        //- Makefile
        -include local.mk
        include rules/flags.mk
        all: $(patsubst %.c,%.o,$(wildcard src/*.c))
        //- rules/flags.mk
        CFLAGS += $(EXTRA)
        //- src/a.c
    """)
    assert MAKE_RAN in build(project)
    project.write("//- src/a.c\nint edited;\n//- src/a.o\n")
    assert MAKE_RAN not in build(project)
    project.write("//- src/b.c\n//- local.mk\n")
    build(project)
    assert marker_macros(project) == {"src/a.c": [], "src/b.c": []}
    project.write("//- rules/flags.mk\nCFLAGS += -DIN_RULES $(EXTRA)\n")
    build(project)
    assert marker_macros(project)["src/a.c"] == ["-DIN_RULES"]
    build(project, env={**os.environ, "EXTRA": "-DIN_ENVIRONMENT"})
    assert marker_macros(project)["src/a.c"] == ["-DIN_RULES", "-DIN_ENVIRONMENT"]
    build(project, "-D", "EXTRA=-DIN_FLAG")
    assert marker_macros(project)["src/a.c"] == ["-DIN_RULES", "-DIN_FLAG"]


@pytest.mark.parametrize("is_first_run", [True, False])
@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("echo CFLAGS=-DIN_NEW >> Makefile", {"src/a.c": ["-DIN_NEW"]}),
        ("echo CFLAGS=-DIN_NEW > rules/flags", {"src/a.c": ["-DIN_NEW"]}),
        ("echo CFLAGS=-DIN_NEW > local.mk", {"src/a.c": ["-DIN_NEW"]}),
        ("touch src/b.c", {"src/a.c": [], "src/b.c": []}),
    ],
)
def test_an_edit_while_make_runs_is_seen_next_time(project, tmp_path, is_first_run, edit, expected):
    project.write("""
        //- Makefile
        -include local.mk rules/flags
        all: $(patsubst %.c,%.o,$(wildcard src/*.c))
        \t@$(shell sh ../concurrent_edit; : > ../concurrent_edit)
        //- rules/flags
        //- src/a.c
    """)
    if not is_first_run:
        build(project)
        (project.root / "Makefile").touch()
    (tmp_path / "concurrent_edit").write_text(edit)
    build(project)
    assert marker_macros(project) == {"src/a.c": []}
    build(project)
    assert marker_macros(project) == expected
    assert MAKE_RAN not in build(project)


def test_an_edit_within_a_clock_tick_of_the_start_is_seen(project, monkeypatch, capsys):
    project.write("//- Makefile\ninclude rules/flags\nall: a.o\n//- rules/flags\n//- a.c\n")
    monkeypatch.setattr(dry_run.time, "time_ns", lambda: 1_000_000_000)
    monkeypatch.setattr(dry_run, "change_time_ns", lambda path: 996_000_000)
    for _ in range(2):
        dry_run.dry_run(
            MakeRunner(project.context(), project.root, {}),
            project.root / ".cindex/logs/make.log",
            (),
        )
    assert capsys.readouterr().err.count(MAKE_RAN) == 2


@pytest.mark.parametrize("value", ["same", "$$$$"])
def test_a_makefile_that_every_run_rewrites_does_not_defeat_the_cache(project, value):
    project.write(f"""
        //- Makefile
        $(shell echo CFLAGS=-DIN_MADE={value} > made.mk)
        include made.mk
        all: a.o
        //- a.c
    """)
    assert [MAKE_RAN in build(project) for _ in range(3)] == [True, True, False]


def test_only_substitutions_that_print_flags_are_run(project):
    project.write("""
        //- Makefile
        help:
        \t@echo try make all
        all:
        \tcc `./lib-config --cflags` `touch ran` -c a.c
        //- lib-config
        #!/bin/sh
        echo -DIN_ONE -DIN_TWO
        //- a.c
    """)
    (project.root / "lib-config").chmod(0o755)
    assert "`touch ran` is not run" in build(project)
    assert marker_macros(project) == {"a.c": ["-DIN_ONE", "-DIN_TWO"]}
    assert not (project.root / "ran").exists()


def test_a_partial_failure_still_yields_the_other_commands(project):
    project.write("//- Makefile\nall: absent.txt a.o\n//- a.c\n")
    assert "No rule to make target 'absent.txt'" in build(project)
    assert list(project.database()) == ["a.c"]


def test_the_goal_all_is_retried_after_a_failure_and_its_errors_are_reported(project, tmp_path):
    project.write("//- Makefile\nhelp:\n\t@echo hi\nall: $(shell cat ../goals)\n//- a.c\n")
    build(project, status=2)
    (tmp_path / "goals").write_text("absent.txt a.o")
    stderr = build(project)
    assert "No rule to make target 'absent.txt'" in stderr and "make-all.log" in stderr


def test_a_library_that_the_dry_run_did_not_build_is_not_an_error(project):
    project.write("""
        //- Makefile
        tools: app
        \t$(MAKE) -C tools t.o
        .PHONY: app tools
        app:
        \t$(MAKE) -C app
        //- app/Makefile
        app: ../lib/lib.a a.o
        //- app/a.c
        //- tools/t.c
    """)
    assert "warning" not in build(project)
    assert set(project.database()) == {"app/a.c", "tools/t.c"}


@pytest.mark.parametrize(
    ("makefile", "cause"),
    [("$(error set CUDA_DIR)", "set CUDA_DIR"), ("all:\n\techo hello", "would compile no")],
)
def test_the_last_database_is_kept_if_make_yields_no_commands(project, makefile, cause):
    project.write("//- Makefile\nall: a.o\n//- a.c\n")
    build(project)
    project.write(f"//- Makefile\n{makefile}\n")
    assert cause in build(project, status=2)
    assert list(project.database()) == ["a.c"]
