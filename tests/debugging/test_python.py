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
    int main(int count, char **arguments) {
      struct sock_filter rules[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
      prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
      return execv(arguments[1], arguments + 1);
    }
"""


def project_with_extension(home, *flags):
    need("gdb")
    project = Project(home.resolve() / samples.NAME_WITH_QUOTES).write(samples.EXTENSION)
    project.python, project.packages = samples.make_environment(home / "my env")
    flags = [flag.replace("@ROOT@", str(project.root)) for flag in flags]
    samples.install_extension(project, project.packages, *flags)
    return project


def debug_script(project, *arguments, **options):
    command = ("debug", "python", samples.SCRIPT, "--python", project.python, "--batch")
    finished = project.run(*command, *arguments, **options)
    return finished.stdout + finished.stderr


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """An indexed project whose debug information names a source directory that does not exist."""
    project = project_with_extension(
        tmp_path_factory.mktemp("debug"), "-g", "-ffile-prefix-map=@ROOT@=/gone/a b"
    )
    project.run("build", "--python", project.python, "--strict")
    return project


def test_gdb_stops_in_cxx_finds_moved_sources_and_passes_arguments_unchanged(indexed):
    commands = ("--ex", "print value", "--ex", "continue")
    output = debug_script(indexed, "--break", "calc::twice", *commands, "--", "a 'b", '"$c', "--d")
    assert "return total({value, value});" in output
    assert "$1 = 21" in output
    assert str(["a 'b", '"$c', "--d"]) in output


@pytest.mark.parametrize("name", ["calc::total", "csrc/fast.cpp:9:10", "csrc/fast.cpp:5"])
def test_the_index_resolves_names_that_gdb_spells_differently(indexed, name):
    output = debug_script(indexed, "--break", name, "--map", "/gone/a b=.", "--ex", "continue")
    assert output.count("return terms[0] + terms[1];") == 1
    assert "cindex:" not in output


def test_an_unknown_function_gets_a_suggestion_and_an_explanation(indexed):
    output = debug_script(indexed, "--break", "calc::twise")
    assert "Did you mean calc::twice?" in output
    assert "No library that was loaded has calc::twise" in output


def test_a_script_that_fails_early_is_not_blamed_on_the_breakpoint(indexed):
    indexed.write("//- broken.py\nimport absent_module\n")
    command = [*CINDEX, "debug", "python", "broken.py", "--batch", "--break", "calc::twice"]
    said = subprocess.run(command, cwd=indexed.root, capture_output=True, text=True).stderr
    assert "Correct the error above" in said and "misspelled" not in said


def test_missing_debug_information_and_a_shadowed_package_are_explained(tmp_path):
    project = project_with_extension(tmp_path)
    output = debug_script(project, "--break", "calc::twice")
    assert f"{project.packages}/fast.so has no debug information" in output
    assert "-g -O0" in output
    project.write("//- mylib/__init__.py\ndouble = str\n")
    assert f"{project.root}/mylib shadows the installed mylib" in debug_script(project)


def test_forbidden_ptrace_is_reported(project):
    need("gdb")
    project.write(DENIES_PTRACE).write("//- a.py\n")
    subprocess.run(["gcc", "deny.c", "-o", "deny"], cwd=project.root, check=True)
    arguments = ["./deny", *CINDEX, "debug", "python", "a.py", "--batch"]
    finished = subprocess.run(arguments, cwd=project.root, capture_output=True, text=True)
    assert finished.returncode == 2
    assert "ptrace is not allowed" in finished.stderr


def test_a_missing_script_gdb_or_tensorflow_is_named(project):
    project.write("//- a.py\n")
    assert "no file b.py" in project.run("debug", "python", "b.py", status=2).stderr
    bare = {"PATH": str(project.root)}
    assert "no gdb" in project.run("debug", "python", "a.py", env=bare, status=2).stderr
    python, _ = samples.make_environment(project.root / "env")
    output = project.run("debug", "tf", "a.py", "--python", python, status=2).stderr
    assert "does not have TensorFlow" in output
