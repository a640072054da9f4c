"""Builds Meson projects with the real Meson and Ninja."""

import pytest
from buildsystems import samples
from support import need, write_script


@pytest.fixture(autouse=True)
def meson():
    return need("meson")


def test_only_what_changed_is_done_again(project):
    project.write(samples.MESON).commit()
    assert "warning" not in project.assert_builds_cleanly(units=1)
    assert not list(project.root.rglob("*.o"))
    said = project.run("build").stderr
    assert "Meson" not in said and "Ninja" not in said

    said = project.write("//- made.txt\nint made(void), added;\n").run("build").stderr
    assert "Meson" not in said
    assert project.places("def", "added") == [".cindex/build/made.h:1"]
    project.run("build", "--no-index", "-D", "c_args=-DOPTION")
    assert "-DOPTION" in project.database()["src/a.c"]


def test_a_generator_that_must_be_compiled(project):
    project.write("""
        //- lib/meson.build
        project('app', 'c')
        tool = executable('tool', 'tool.c')
        table = custom_target(output: 'table.c', command: tool, capture: true)
        executable('app', table)
        //- lib/tool.c
        int puts(const char *);
        int main(void) { puts("int table;"); }
    """).commit()
    assert "The commands come from lib/meson.build" in project.assert_builds_cleanly(units=2)
    assert [path.name for path in project.root.rglob("*.o")] == ["tool.c.o"]


def test_a_missing_dependency_is_named(project):
    project.write("//- meson.build\nproject('a')\ndependency('frobnicate', method: 'pkg-config')\n")
    need("pkg-config")
    assert "Install the development package of frobnicate" in project.run("build", status=2).stderr


def test_documentation_that_cannot_be_built_is_turned_off(project):
    project.write("""
        //- meson.build
        project('a', 'c')
        find_program('absent-doxygen', required: get_option('enable-docs'))
        library('a', 'a.c')
        //- meson_options.txt
        option('enable-docs', description: 'Manuals (needs Doxygen)', type: 'boolean', value: true)
        //- a.c
    """)
    assert "-Denable-docs=false" in project.run("build", "--no-index").stderr


def test_a_build_directory_of_cmake_is_not_overwritten(project):
    project.write("//- meson.build\nproject('a')\n//- build/CMakeCache.txt\n")
    assert "would overwrite" in project.run("build", "-B", "build", status=2).stderr


def test_autotools_replaces_a_meson_build_that_has_never_worked(project):
    project.write("//- meson.build\nproject('a')\nerror('unfinished')\n//- configure.ac\n//- a.c\n")
    write_script(project.root / "configure", "echo 'all: a.o' > Makefile")
    said = project.run("build", "--no-index").stderr
    assert "meson.build was not used" in said and "unfinished" in said
    assert "Meson" not in project.run("build", "--no-index").stderr
    assert "unfinished" in project.run("build", "--build-system", "meson", status=2).stderr
