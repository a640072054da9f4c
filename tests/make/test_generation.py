"""Generated files, sub-makes that are called by name, and hand-written configure scripts."""

import pytest
from support import need, write_script

GENERATORS = """
    //- Makefile
    export GREETING = made_by_script
    all:
    \t$(MAKE) -C lib WIDTH=8
    \t$(MAKE) app
    app: main.o slow.o
    \tcc -o $@ $^
    main.o: main.c table.h
    table.h: maketable table.txt
    \t./maketable < table.txt > $@
    maketable: maketable.c
    \tcc -o $@ $<
    //- maketable.c
    #include <stdio.h>
    int main(void) { for (int c; (c = getchar()) != EOF;) putchar(c); }
    //- table.txt
    #include "types.h"
    number from_table;
    //- types.h
    typedef int number;
    //- main.c
    #include "table.h"
    #include "lib/lib.h"
    int main(void) { return from_table + made_by_script + WIDTH; }
    //- slow.c
    int slow;
    //- lib/Makefile
    lib.o: lib.c config.h
    config.h:
    \techo "int $$GREETING; enum { WIDTH = $(WIDTH) };" > $@
    //- lib/lib.h
    #include "config.h"
    //- lib/lib.c
    #include "lib.h"
"""
CONFIGURE = """
[ "$1" = --with-error ] && { echo "error: frobnicate.h: No such file"; exit 1; }
echo "CFLAGS = -DIN_CONFIGURE$(echo $1 | tr -c 'a-z\\n' _)" > config.mk
echo "int configured;" > config.h
"""


def test_generators_run_with_their_variables_and_nothing_else_is_compiled(project):
    project.write(GENERATORS).commit()
    project.assert_builds_cleanly(units=4)
    assert project.places("def", "from_table") == [".cindex/generated/table.h:2"]
    assert project.places("def", "number") == ["types.h:1"]
    assert not list(project.root.rglob("*.o"))
    assert project.run("build").stderr.startswith(str(project.root))

    project.write("//- table.txt\nint from_table, added;\n").run("build")
    assert project.places("def", "added") == [".cindex/generated/table.h:1"]
    project.write("//- lib/Makefile\nlib.o: config.h\nconfig.h:\n\techo 'int other;' > $@\n")
    project.run("build")
    assert project.places("def", "other") == [".cindex/generated/lib/config.h:1"]


def test_bison_and_flex(project):
    need("bison"), need("flex")
    project.write("""
        //- Makefile
        all: parser.o lexer.o
        parser.c: parser.y
        \tbison -d -o $@ $<
        //- parser.y
        %{ int yylex(void); void yyerror(const char *); %}
        %token NUMBER
        %%
        start: NUMBER;
        //- lexer.l
        %{
        #include "parser.h"
        %}
        %%
        [0-9]+ return NUMBER;
    """).commit()
    project.assert_builds_cleanly(units=2)
    assert project.places("def", "NUMBER")[0].startswith(".cindex/generated/parser.h")


def test_a_header_that_only_a_phony_target_writes(project):
    project.write("""
        //- Makefile
        all: prepare a.o
        prepare:
        \tsh prepare.sh
        //- prepare.sh
        mkdir out; echo 'int prepared;' > out/made.h
        //- a.c
        #include "out/made.h"
    """).commit()
    project.assert_builds_cleanly(units=1)


def test_files_that_no_include_line_or_no_prerequisite_names(project):
    project.write("""
        //- Makefile
        all:
        \tset -e; for each in lib app last; do $(MAKE) -C $$each; done
        //- lib/Makefile
        lib.a: lib.o
        \tar rc $@ $^
        lib.o: lib.c table.gperf
        \tcc -DTABLE='"table.gperf"' -c lib.c
        table.gperf:
        \techo 'int table;' > $@
        //- lib/lib.c
        #include TABLE
        //- app/Makefile
        app: app.o ../lib/lib.a
        version.h:
        \techo 'int version;' > $@
        //- app/app.c
        #include "version.h"
        //- last/Makefile
        last.o:
        last.c:
        \techo 'int last;' > $@
    """).commit()
    project.assert_builds_cleanly(units=3)


def test_a_failed_generator_is_reported_and_tried_again(project, tmp_path):
    tool = tmp_path / "tool"
    project.write(
        f'//- Makefile\na.o: a.h\na.h:\n\t{tool} > $@\n//- a.c\n#include "a.h"\n'
    ).commit()
    assert "Could not make a.h" in project.run("build").stderr
    assert project.json("status")["with_errors"] == 1
    write_script(tool, "echo 'int a;'")
    project.assert_builds_cleanly(units=1)


def test_generators_cannot_reach_the_checkout_and_the_program_is_not_built(project, tmp_path):
    project.write(f"""
        //- Makefile
        include ../outside.mk
        TOP := $(shell git rev-parse --show-toplevel)
        app: a.o
        \t$(MAKE) nothing
        \ttouch {tmp_path}/ran
        nothing:
        a.o: a.h
        a.h:
        \techo "int v$$(git describe --tags);" > $(PWD)/notes; install $(TOP)/notes $@
        //- notes
        //- a.c
        #include "a.h"
    """).commit()
    project.git("tag", "1")
    (tmp_path / "outside.mk").write_text("CFLAGS = -DOUTSIDE_$(build)")
    project.assert_builds_cleanly("-D", "build=debug", units=1)
    assert "-DOUTSIDE_debug" in project.database()["a.c"]
    assert project.json("def", "v1") and not (tmp_path / "ran").exists()


def test_a_file_of_the_user_is_not_made_again(project):
    project.write("""
        //- Makefile
        a.o: kept.h new.h
        new.h: kept.h
        \tsed s/kept/new/ $< > $@
        kept.h: newer
        \techo 'int replaced;' > $@
        //- kept.h
        int kept;
        //- newer
        //- a.c
        #include "kept.h"
        #include "new.h"
        int sum(void) { return kept + new; }
    """).commit()
    project.assert_builds_cleanly(units=1)


def test_a_sub_make_remakes_nothing_even_if_its_parent_clears_makeoverrides(project):
    project.write("""
        //- Makefile
        MAKEOVERRIDES =
        all:
        \t$(MAKE) -C sub
        //- sub/Makefile
        all: a.o
        Makefile:
        \ttouch remade
        //- sub/a.c
        int a;
    """).commit()
    project.assert_builds_cleanly(units=1)


def test_make_that_a_recipe_calls_by_name_or_in_a_loop(project):
    project.write("""
        //- Makefile
        export CPPFLAGS = -DIN_PARENT
        all:
        \tfor each in a b; do make -C $$each CFLAGS=-DIN_$$each || exit 1; done
        \tcd c && EXTRA=-DIN_c make -f other.mk
        //- a/Makefile
        a.o:
        //- b/Makefile
        all: b.o
        \tmake -C deep
        //- b/deep/Makefile
        all: deep.o
        //- c/other.mk
        CFLAGS = $(EXTRA)
        all: c.o
        //- a/a.c
        //- b/b.c
        //- b/deep/deep.c
        //- c/c.c
    """).commit()
    project.run("build", "--no-index", "--no-infer")
    macros = {
        file: {flag for flag in flags if flag.startswith("-DIN_")}
        for file, flags in project.database().items()
    }
    assert macros.pop("b/deep/deep.c") == {"-DIN_b", "-DIN_PARENT"}
    assert macros == {f"{each}/{each}.c": {"-DIN_PARENT", f"-DIN_{each}"} for each in "abc"}
    assert project.changed_files() == []


@pytest.fixture
def unconfigured(project):
    write_script(project.root / "configure", CONFIGURE)
    files = '//- Makefile\n-include config.mk\nall: a.o\n//- a.c\n#include "config.h"\n'
    return project.write(files).commit()


def test_a_configure_script_runs_on_a_copy_and_gets_options(unconfigured):
    unconfigured.assert_builds_cleanly(units=1)
    assert "-DIN_CONFIGURE" in unconfigured.database()["a.c"]
    assert "Running configure" not in unconfigured.run("build").stderr
    unconfigured.run("build", "-D", "enable-x=")
    assert "-DIN_CONFIGURE__enable_x" in unconfigured.database()["a.c"]


def test_the_users_own_configuration_is_kept(unconfigured):
    unconfigured.write("//- config.mk\nCFLAGS = -DIN_OWN\n//- config.h\n")
    assert "Running configure" not in unconfigured.run("build", "--no-index").stderr
    assert "-DIN_OWN" in unconfigured.database()["a.c"]


def test_a_failed_configure_script_is_explained(unconfigured):
    (unconfigured.root / "Makefile").unlink()
    said = unconfigured.run("build", "-D", "with-error=", status=2).stderr
    assert "Install the development package that has frobnicate.h" in said
