"""`cindex check` and `cindex doctor`."""

import json
import os
from contextlib import closing

import pytest
from indexing import Indexer
from support import Project

from cindex.cli import main
from cindex.model.facts import ParseError
from cindex.services.check.diagnostics import find_diagnostics
from cindex.services.check.failures import Failure
from cindex.services.check.sarif import sarif_log
from cindex.workspace.checkout import Workspace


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


ODD_NAME = "a b,c:%é\n::stop-commands::x.c"


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """An indexed checkout with errors in a header, in a library and in oddly named sources."""
    with closing(Project(tmp_path_factory.mktemp("formats").resolve() / "project")) as project:
        indexer = Indexer(project).write("""
            //- shared.h
            int shared = in_header;
            //- ../library.h
            int library = in_library;
            //- a.c
            #include "shared.h"
            #include "../library.h"
            //- b.c
            #include "shared.h"
            #include "../library.h"
            //- lost.c
            #include "lost.h"
            Lost follows_from_it;
        """)
        (project.root / "wide.c").write_text('\ufeffchar *s = "é🚀", c = wide;\n')
        (project.root / ODD_NAME).write_text("#error 100%0A {0} [a](b) ##[group]\n")
        (project.root / "empty.c").write_text("")
        indexer.build()
        yield project


def check(project, capsys, *arguments, status=1):
    assert main(["-C", str(project.root), "check", *arguments]) == status
    return capsys.readouterr()


def by_place(log):
    results = {}
    for result in log["runs"][0]["results"]:
        location = result["locations"][0]["physicalLocation"]
        region = (location["region"][key] for key in ("startLine", "startColumn", "endColumn"))
        assert results.setdefault((location["artifactLocation"]["uri"], *region), result) is result
    return results


def test_sarif_has_each_error_once_with_its_fix(broken, capsys):
    log = json.loads(check(broken, capsys, "--format", "sarif").out)
    results, odd_uri = by_place(log), "a%20b%2Cc%3A%25%C3%A9%0A%3A%3Astop-commands%3A%3Ax.c"
    library = f"{broken.root.parent}/library.h:1:15: use of undeclared identifier 'in_library'"
    assert {place: result["message"]["text"] for place, result in results.items()} == {
        ("shared.h", 1, 14, 23): "use of undeclared identifier 'in_header'",
        ("a.c", 1, 1, 1): f"{library} (also in 1 other unit)",
        ("lost.c", 1, 10, 18): "'lost.h' file not found",
        ("wide.c", 1, 22, 26): "use of undeclared identifier 'wide'",
        ("empty.c", 1, 1, 1): "the source is empty",
        (odd_uri, 1, 2, 7): r"100%0A {{0}} \[a\](b) ##[group]",
    }
    assert {result["level"] for result in results.values()} == {"error"}
    fixes = {rule["id"]: rule["help"]["text"] for rule in log["runs"][0]["tool"]["driver"]["rules"]}
    assert "outside the checkout" in fixes[results["a.c", 1, 1, 1]["ruleId"]]
    assert "apt-file search lost.h" in fixes[results["lost.c", 1, 10, 18]["ruleId"]]


def test_no_text_of_the_checkout_starts_a_workflow_command(broken, capsys):
    odd_source = broken.root / ODD_NAME
    original = odd_source.read_text()
    odd_source.write_text(original + "\n")
    printed = check(broken, capsys, "--format", "github")
    odd_source.write_text(original)
    commands = printed.out.splitlines()
    assert len(commands) == 6 and all(line.startswith("::error file=") for line in commands)
    assert commands[0].startswith(
        "::error file=a b%2Cc%3A%25é%0A%3A%3Astop-commands%3A%3Ax.c,line=1,col=2,"
        "title=cindex parse-error::100%250A {0} [a](b) ##[group]%0Afix: "
    )
    warning, summary = printed.err.splitlines()
    assert warning.startswith("::warning title=cindex::a b,c:%25é%0A::stop-commands::x.c has")
    assert summary == "0 of 6 units clean"


def test_json_is_also_a_format(broken, capsys):
    assert check(broken, capsys, "--format", "json") == check(broken, capsys, "--json")


def test_a_clean_checkout_has_no_results(indexer, capsys):
    indexer.write("//- a.c\nint a;\n").build()
    log = json.loads(check(indexer.project, capsys, "--format", "sarif", status=0).out)
    assert log["version"] == "2.1.0" and log["runs"][0]["results"] == []
    assert check(indexer.project, capsys, "--format", "github", status=0).out == ""


def test_levels_and_paths_in_a_subdirectory_of_a_repository(project):
    root = project.write("//- .git/HEAD\n//- src/h.h\nint a = b;\n").root / "src"
    in_header, in_flags = ParseError(f"{root}/h.h", 1, 9, "no b"), ParseError("", 0, 0, "bad flag")
    failures = [
        Failure(f"{root}/extra.c", [in_header, in_flags], is_inferred=True),
        Failure(f"{root}/listed.c", [in_header, in_flags]),
    ]
    results = by_place(sarif_log(find_diagnostics(Workspace(root), failures)))
    assert [(place[0], result["level"]) for place, result in results.items()] == [
        ("src/h.h", "error"),
        ("src/listed.c", "error"),
        ("src/extra.c", "warning"),
    ]
    assert results["src/listed.c", 1, 1, 1]["message"]["text"] == "command line: bad flag"
