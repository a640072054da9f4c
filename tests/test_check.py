"""`cindex check` and `cindex doctor`."""

import json
import os


def by_cause(project, *arguments):
    return {group["cause"]: group for group in project.json("check", *arguments)}


def test_groups_come_largest_first_each_with_its_fix(project):
    project.write("""
        //- Makefile
        all: a.o b.o c.o made.o lost.o stops.o wrong.o fine.o
        \tcc -c gone.c
        table.h:
        \t./generate
        //- a.c
        Message a;
        #include "message.pb.h"
        //- b.c
        #include "message.pb.h"
        //- c.c
        #include "message.pb.h"
        //- message.proto
        //- made.c
        #include "table.h"
        //- lost.c
        #include "util/lost.h"
        //- lib/util/lost.h
        //- stops.c
        #error choose a back end
        //- wrong.c
        int wrong = undeclared;
        //- fine.c
        int fine;
        //- unlisted.c
        int unlisted = neither;
    """)
    project.run("build")
    checked = project.run("check", status=1)
    assert checked.stdout.startswith("3 units: `message.pb.h` not found\n  a.c:2:10: ")
    assert "1 of 9 units clean" in checked.stderr
    groups = by_cause(project)
    fixes = {
        "`message.pb.h` not found": "generated from message.proto",
        "`table.h` not found": "`make table.h`",
        "`util/lost.h` not found": "It is in lib,",
        "choose a back end": "-D KEY=VALUE",
        "the source is absent": "--map",
        "use of undeclared identifier 'undeclared'": "Correct the code",
        "use of undeclared identifier 'neither'": "Add it to the build",
    }
    assert list(groups) == list(fixes)
    for cause, fix in fixes.items():
        assert fix in groups[cause]["fix"]
    assert groups["choose a back end"]["files"] == [f"{project.root}/stops.c"]


def test_a_moved_header_of_the_project_is_not_taken_for_a_library(project):
    project.write("""
        //- Makefile
        CPPFLAGS = -I. -Iout/acme
        all: a.o
        //- a.c
        #include "acme/core/moved.h"
        //- acme/core/other.h
    """).run("build")
    fix = by_cause(project)["`acme/core/moved.h` not found"]["fix"]
    assert fix.startswith("acme/core has no such file")


def test_errors_in_inferred_sources_fail_nothing(project):
    project.write("//- Makefile\nall: a.o\n//- a.c\nint a;\n//- new.c\nint b = c;\n").run("build")
    assert project.run("check").stdout.startswith("1 inferred source: ")


def test_named_files_are_parsed_as_they_are_now(project):
    project.write('//- src/a.c\n#include "a.h"\n//- src/a.h\nint a;\n//- b.c\nint b;\n').run(
        "build"
    )
    assert project.json("check") == []
    project.write("//- src/a.h\nint a = one, b = two;\n")
    assert "src/a.h has changed" in project.run("check").stderr
    checked = project.run("check", "a.h", cwd=project.root / "src", status=1)
    assert "src/a.h:1:18: use of undeclared identifier 'two'" in checked.stdout
    assert [group["count"] for group in project.json("check", "src", "b.c")] == [2]
    assert "typo.c does not exist" in project.run("check", "typo.c", status=2).stderr


def test_check_before_a_build_says_to_build(project):
    for arguments in ((), ("a.c",)):
        assert "cindex build" in project.run("check", *arguments, status=2).stderr


def test_doctor_finds_what_the_tests_run_with(project):
    findings = {finding["name"]: finding for finding in project.json("doctor")}
    assert findings["libclang"]["version"].startswith("22.")
    assert all(findings[name]["found"] for name in ("C++ library", "cmake", "make"))


def test_doctor_fails_only_for_what_the_checkout_needs(project):
    bare = {**os.environ, "PATH": str(project.root)}
    assert "missing   needed for Make projects" in project.run("doctor", env=bare).stdout
    project.write("//- Makefile\n")
    findings = json.loads(project.run("doctor", "--json", env=bare, status=1).stdout)
    assert [f["fix"] for f in findings if f["required"] and not f["found"]] == ["apt install make"]


def test_doctor_reports_a_libclang_that_is_not_there(project):
    said = project.run("doctor", "--libclang", "/absent/libclang.so", status=1).stdout
    assert "There is no libclang at /absent/libclang.so" in said


def test_a_header_of_the_checkout_that_is_named_like_a_librarys(project):
    project.write("""
        //- Makefile
        all: m.o
        //- m.c
        #include "cuda_utils.h"
        //- lib/deep/cuda_utils.h
    """).run("build")
    assert "It is in lib/deep" in project.run("check", status=1).stdout


def test_an_empty_source_is_not_clean_when_it_is_named(project):
    project.write("//- Makefile\nall: e.o a.o\n//- a.c\nint a;\n")
    (project.root / "e.c").write_bytes(b"")
    project.run("build")
    assert "empty" in project.run("check", "e.c", status=1).stdout


def test_advice_does_not_blame_the_code_or_a_package_if_flags_were_guessed(project):
    project.write('//- a.c\nint a = FROM_BUILD;\n//- b.c\n#include "config.h"\n').run("build")
    assert project.json("status")["build_system"] == "none"
    assert ["--from FILE" in group["fix"] for group in project.json("check")] == [True, True]


def test_an_empty_directory_is_blamed_only_if_it_can_explain_the_header(project):
    project.write("""
        //- Makefile
        CFLAGS = -Iout/json/include -Iout/zap/include
        all: a.o b.o
        //- a.c
        #include <llvm/Pass.h>
        //- b.c
        #include <zap/zap.h>
    """).run("build")
    llvm, zap = (group["fix"] for group in project.json("check"))
    assert llvm.startswith("Install its package") and "out/zap/include" in zap
    assert "deps fetch" not in zap
    project.write('//- .gitmodules\n[submodule "json"]\npath = out/json\n')
    assert "cindex deps fetch" in project.json("check")[0]["fix"]
