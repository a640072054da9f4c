"""Builds Autotools projects with the real autoreconf, configure and make."""

import os

import pytest
from buildsystems import samples
from buildsystems.graphs import recorded_targets
from support import need

pytestmark = pytest.mark.usefixtures("autoreconf")


@pytest.fixture
def autoreconf():
    return need("autoreconf")


def test_a_clone_without_a_configure_script(project):
    project.write(samples.AUTOTOOLS).commit()
    project.assert_builds_cleanly(units=1)
    assert project.json("status")["build_system"] == "autotools"
    assert project.places("decl", "own") == ["include/own.h:1"]
    assert not list(project.root.rglob("*.o"))
    assert recorded_targets(project)[0] == {"src/app": (["src/a.c"], [])}

    said = project.write("//- made.txt\nint made(void), added;\n").run("build").stderr
    assert "Running" not in said
    assert project.places("def", "added") == [".cindex/generated/src/made.h:1"]


def test_a_release_is_not_bootstrapped_again_whatever_its_times_are(project, autoreconf):
    project.write(samples.AUTOTOOLS + "    //- GNUmakefile\n    -include Makefile\n")
    project.call(autoreconf, "-i")
    os.utime(project.root / "aclocal.m4", (0, 0))
    project.commit()
    said = project.assert_builds_cleanly("-D", "enable-extra=", units=1)
    assert "autoreconf" not in said
    assert project.places("def", "EXTRA")[0].startswith(".cindex/generated/config.h")


def test_an_undefined_macro_names_the_package_to_install(project):
    project.write("//- configure.ac\nAC_INIT([a], [1])\nm4_pattern_forbid([^AX_])\nAX_ABSENT\n")
    assert "Install autoconf-archive" in project.run("build", status=2).stderr
