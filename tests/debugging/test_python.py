"""`cindex debug python`, with the real gdb and a small extension."""

import subprocess

import pytest
from editors import samples
from support import CINDEX, Project, need

DENIES_PTRACE = """
    //- deny.c
    #include <errno.h>
    #include <linux/filter.h>
    #include <linux/seccomp.h>
    #include <sys/prctl.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int count, char **words) {
      struct sock_filter rules[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
      return execv(words[1], words + 1);
    }
"""


def checkout(home, *flags):
    need("gdb")
    project = Project(home.resolve() / samples.AWKWARD).write(samples.EXTENSION)
    project.python, project.packages = samples.make_environment(home / "my env")
    flags = [flag.replace("@ROOT@", str(project.root)) for flag in flags]
    samples.install_extension(project, project.packages, *flags)
    return project


def debug(project, *words, **options):
    start = ("debug", "python", samples.SCRIPT, "--python", project.python, "--batch")
    finished = project.run(*start, *words, **options)
    return finished.stdout + finished.stderr


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """Its library was built in a directory that is gone."""
    project = checkout(tmp_path_factory.mktemp("debug"), "-g", "-ffile-prefix-map=@ROOT@=/gone/a b")
    project.run("build", "--python", project.python, "--strict")
    return project


def test_it_stops_in_cxx_with_the_sources_found_and_arguments_whole(indexed):
    commands = ("--ex", "print value", "--ex", "continue")
    said = debug(indexed, "--break", "calc::twice", *commands, "--", "a 'b", '"$c', "--d")
    assert "return total({value, value});" in said
    assert "$1 = 21" in said
    assert str(["a 'b", '"$c', "--d"]) in said


@pytest.mark.parametrize("name", ["calc::total", "csrc/fast.cpp:9:10", "csrc/fast.cpp:5"])
def test_the_index_knows_names_that_gdb_spells_otherwise(indexed, name):
    said = debug(indexed, "--break", name, "--map", "/gone/a b=.", "--ex", "continue")
    assert said.count("return terms[0] + terms[1];") == 1
    assert "cindex:" not in said


def test_a_name_that_nothing_has(indexed):
    said = debug(indexed, "--break", "calc::twise")
    assert "Did you mean calc::twice?" in said
    assert "No library that was loaded has calc::twise" in said


def test_a_library_without_debug_information_and_no_index(tmp_path):
    project = checkout(tmp_path)
    said = debug(project, "--break", "calc::twice")
    assert f"{project.packages}/fast.so has no debug information" in said
    assert "-g -O0" in said
    project.write("//- mylib/__init__.py\ndouble = str\n")
    assert f"{project.root}/mylib shadows the installed mylib" in debug(project)


def test_where_ptrace_is_not_allowed(project):
    need("gdb")
    project.write(DENIES_PTRACE).write("//- a.py\n")
    subprocess.run(["gcc", "deny.c", "-o", "deny"], cwd=project.root, check=True)
    words = ["./deny", *CINDEX, "debug", "python", "a.py", "--batch"]
    finished = subprocess.run(words, cwd=project.root, capture_output=True, text=True)
    assert finished.returncode == 2
    assert "ptrace is not allowed" in finished.stderr


def test_what_is_missing_is_named(project):
    project.write("//- a.py\n")
    assert "no file b.py" in project.run("debug", "python", "b.py", status=2).stderr
    bare = {"PATH": str(project.root)}
    assert "no gdb" in project.run("debug", "python", "a.py", env=bare, status=2).stderr
    python, _ = samples.make_environment(project.root / "env")
    said = project.run("debug", "tf", "a.py", "--python", python, status=2).stderr
    assert "does not have TensorFlow" in said
