"""Builds Bazel projects with a real Bazel, set up so that it needs no network."""

import os
import subprocess

import pytest
from buildsystems.graphs import recorded_targets
from support import Project, need

from cindex.buildsystems.bazel.actions import BazelDirectories
from cindex.buildsystems.bazel.inputs import local_repositories
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.model.commands import RawCommand
from cindex.model.targets import BuildTest

# Bazel's built-in files load these two repositories. Stubs keep it from downloading them.
STUB_REPOSITORIES = {
    "rules_cc/cc": "cc_binary cc_import cc_library cc_test cc_toolchain cc_toolchain_suite",
    "rules_java/java": "java_binary java_import java_library java_runtime java_toolchain",
}
SOURCES = r"""
    //- dep/WORKSPACE
    //- dep/BUILD
    cc_library(name = "dep", srcs = ["dep.cc"], hdrs = ["include/dep.h"], includes = ["include"],
               visibility = ["//visibility:public"])
    //- dep/include/dep.h
    int external();
    //- dep/dep.cc
    int external() { return 1; }
    //- coverage/WORKSPACE
    //- coverage/BUILD
    [filegroup(name = name, srcs = ["stub.sh"], visibility = ["//visibility:public"])
     for name in ("coverage_report_generator", "lcov_merger")]
    //- coverage/stub.sh
    //- main/WORKSPACE
    local_repository(name = "dep", path = "../dep")
    //- main/app/BUILD
    cc_binary(name = "app", srcs = ["app.cc"], deps = ["//lib"])
    cc_test(name = "check", deps = ["//lib"], args = ["-c", "absent.cc"])
    //- main/app/app.cc
    #include <dep.h>
    #include "lib/version.h"
    #include "short/inner.h"
    static_assert(sizeof(NAME) == sizeof("a b"), "");
    int main() { return external() + inner() + kVersion + FROM_FLAG; }
    //- main/lib/BUILD
    genrule(name = "version", srcs = ["version.txt"], outs = ["version.h"], cmd = "cp $< $@")
    genrule(name = "table", tools = [":tool"], outs = ["table.cc"], cmd = "$(location :tool) > $@")
    cc_binary(name = "tool", srcs = ["tool.c"])
    cc_library(name = "inner", hdrs = ["inc/inner.h"], strip_include_prefix = "inc",
               include_prefix = "short")
    cc_library(name = "lib", srcs = glob(["*.cc"]) + [":table"], hdrs = ["version.h"],
               deps = ["@dep", ":inner"], defines = ["'NAME=\"a b\"'"],
               visibility = ["//visibility:public"])
    //- main/lib/version.txt
    const int kVersion = 3;
    //- main/lib/inc/inner.h
    int inner();
    //- main/lib/tool.c
    #include <stdio.h>
    int main(void) { puts("int first_table;"); }
    //- main/broken/BUILD
    cc_library(name = "broken", deps = ["//absent"])
"""
OPTIONS = ("--offline", "--bazel-flag=--copt=-DFROM_FLAG=0")


@pytest.fixture
def workspace(tmp_path):
    bazel = need("bazel")
    outer = Project(tmp_path.resolve()).write(SOURCES)
    options = [f"startup --output_user_root={tmp_path}/out --max_idle_secs=300"]
    # The JVM's optimising compiler only slows down a server that runs for seconds.
    options += [
        f"startup --host_jvm_args=-XX:{each}" for each in ("TieredStopAtLevel=1", "+UseSerialGC")
    ]
    for directory, rules in STUB_REPOSITORIES.items():
        name = directory.partition("/")[0]
        macros = (f"def {rule}(**kwargs):\n  native.{rule}(**kwargs)\n" for rule in rules.split())
        outer.write(f"//- {name}/WORKSPACE\n//- {directory}/BUILD\n//- {directory}/defs.bzl\n")
        (tmp_path / directory / "defs.bzl").write_text("".join(macros))
        options.append(f"build --override_repository={name}={tmp_path / name}")
    # Every cc_test depends on this repository, which Bazel would download too.
    options.append(f"build --override_repository=remote_coverage_tools={tmp_path}/coverage")
    project = Project(outer.root / "main")
    (project.root / ".bazelrc").write_text("\n".join(options))
    project.bazel = lambda *arguments: subprocess.run(
        [bazel, *arguments], cwd=project.root, check=True
    )
    yield project
    project.bazel("shutdown")


def test_a_workspace_is_indexed_and_bazel_runs_again_only_when_needed(workspace):
    """This is a single test, because starting Bazel takes most of the time."""
    project, before = workspace, set(os.listdir(workspace.root))
    stderr = project.run("build", *OPTIONS, "--bazel-target", "//app:all", "--strict").stderr
    assert "warning" not in stderr
    assert project.json("status")["clean"] == 4
    assert project.places("def", "external") == ["../dep/dep.cc:1"]
    assert project.places("decl", "inner") == ["lib/inc/inner.h:1"]
    assert project.json("def", "kVersion")[0]["file"].endswith("/bin/lib/version.h")
    assert not list(project.root.parent.glob("out/**/_objs/app/*.o"))
    assert set(os.listdir(project.root)) - before <= {".cindex", ".cache", "compile_commands.json"}
    targets, graph = recorded_targets(project)
    assert targets["//app:app"] == (["app/app.cc"], ["//lib:lib"])
    assert targets["@dep//:dep"][0][0].endswith("/external/dep/dep.cc")
    assert "@dep//:dep" in targets["//lib:lib"][1] and "//lib:tool" not in targets
    assert graph.tests == (BuildTest("//app:check", ("//app:check",)),)

    project.write('//- app/app.cc\n#include <dep.h>\n#include "lib/version.h"\n')
    assert "Bazel" not in project.run("build", "--strict").stderr

    project.write("//- lib/version.txt\nconst int kNewVersion = 4;\n")
    assert "Asking Bazel" not in project.run("build").stderr
    assert project.json("def", "kNewVersion")
    project.write('//- lib/tool.c\n#include <stdio.h>\nint main() { puts("int new_table;"); }\n')
    project.run("build")
    assert project.json("def", "new_table")

    project.write("//- lib/globbed.cc\nauto name = NAME;\n")
    project.run("build", "--strict")
    assert project.json("status")["units"] == 5

    project.bazel("clean")
    project.run("build", "--strict")

    assert "absent" in project.run("build", "--bazel-target", "//broken", status=2).stderr
    stderr = project.run("build", "--bazel-target", "//...", "--bazel-target=-//lib:tool").stderr
    assert "some targets are left out" in stderr
    assert project.json("status")["with_errors"] == 0


def test_a_missing_bazel_is_reported(project):
    project.write("//- MODULE.bazel\n")
    stderr = project.run("build", env={"PATH": "/absent"}, status=2).stderr
    assert "no bazel or bazelisk on PATH" in stderr


def test_a_link_into_the_contents_cache_is_no_local_repository(project):
    root = project.write("//- cache/1/a.cc\n//- cache/1.recorded_inputs\n//- mine/a.cc\n").root
    (root / "external").mkdir()
    for name, target in (("downloaded", "cache/1"), ("local", "mine")):
        (root / "external" / name).symlink_to(root / target)
    commands = [RawCommand("/", f"{link}/a.cc", ()) for link in (root / "external").iterdir()]
    assert local_repositories(commands, str(root)) == [f"{root}/mine"]


def test_a_tensorflow_checkout_selects_its_profile(project):
    project.write('//- WORKSPACE\nworkspace(name = "org_tensorflow")\n//- tensorflow/core/BUILD\n')
    assert choose_profile(project.context()).name == "tensorflow"


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("external/zlib/a.c", "/base/external/zlib/a.c"),
        ("-isystem../zlib+", "-isystem/base/external/zlib+"),
        ("-isystem external/llvm/include", "-isystem /base/external/llvm/include"),
        ("--sysroot=external/root", "--sysroot=/base/external/root"),
        ("-Ibazel-out/k8/bin", "-I/exec/bazel-out/k8/bin"),
        ("-Iexternals/a", "-Iexternals/a"),
        ("-DDIR=external/a", "-DDIR=external/a"),
    ],
)
def test_only_paths_in_bazels_directories_are_made_absolute(argument, expected):
    assert BazelDirectories("/src", "/exec", "/base").make_absolute(argument) == expected
