"""Finding a CUDA toolkit, a host compiler and a GPU architecture for CMake."""

import os
from pathlib import Path

import pytest
from support import need, write_script

from cindex.base.errors import CindexError
from cindex.hosts import LocalHost
from cindex.toolchain import cuda, cuda_choices

CUDA_PROJECT = """
//- CMakeLists.txt
cmake_minimum_required(VERSION 3.24)
{before}
project(p CUDA)
add_library(k k.cu)
{after}
//- k.cu
__global__ void k() {{}}
"""


@pytest.fixture
def toolkit(monkeypatch):
    need("nvcc")
    found = cuda.find_toolkit(LocalHost())
    for name in ("CUDACXX", "CUDAHOSTCXX", "CONDA_PREFIX", "VIRTUAL_ENV", *cuda.ROOT_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    return found


class IsolatedHost(LocalHost):
    """A host that finds programs and toolkits only below a test's directory."""

    def __init__(self, root):
        super().__init__()
        self._root = str(root)

    def which(self, program):
        found = super().which(program)
        return found if found and found.startswith(self._root) else None

    def glob(self, pattern):
        return super().glob(pattern if pattern.startswith(self._root) else self._root + pattern)


def test_toolkits_are_searched_in_order(toolkit, tmp_path, monkeypatch):
    places = [
        "chosen/nvcc",
        "home/bin/nvcc",
        "path/nvcc",
        "usr/local/cuda/bin/nvcc",
        "usr/local/cuda-12.10/bin/nvcc",
        "usr/local/cuda-12.9/bin/nvcc",
        "usr/lib/nvidia-cuda-toolkit/bin/nvcc",
        "conda/bin/nvcc",
        "v[env]/lib/python3.12/site-packages/nvidia/cu13/bin/nvcc",
    ]
    for number, place in enumerate(places):
        write_script(tmp_path / place, f"echo 'release 12.0, V12.0.{number}'")
    monkeypatch.setenv("CUDACXX", f"{tmp_path}/chosen/nvcc --cudart shared")
    monkeypatch.setenv("CUDA_HOME", f"{tmp_path}/home")
    monkeypatch.setenv("PATH", f"{tmp_path}/path")
    monkeypatch.setenv("CONDA_PREFIX", f"{tmp_path}/conda")
    monkeypatch.setenv("VIRTUAL_ENV", f"{tmp_path}/v[env]")
    for number, place in enumerate(places):
        assert cuda.find_toolkit(IsolatedHost(tmp_path)).version == (12, 0, number)
        write_script(tmp_path / place, "exit 1")
    assert cuda.find_toolkit(IsolatedHost(tmp_path)) is None


def test_a_link_and_a_wrapper_lead_to_the_real_toolkit(toolkit, tmp_path):
    (tmp_path / "nvcc").symlink_to(toolkit.nvcc)
    write_script(tmp_path / "wrapper", f'exec {toolkit.nvcc} "$@"')
    for name in ("nvcc", "wrapper"):
        found = cuda.probe_toolkit(LocalHost(), str(tmp_path / name))
        assert os.path.samefile(found.root, toolkit.root)
    assert Path(toolkit.root, "include/cuda_runtime.h").exists()


def test_a_host_compiler_that_nvcc_rejects_is_skipped(toolkit, tmp_path, monkeypatch):
    real = need("g++")
    for name in ("g++", "g++-99"):
        write_script(tmp_path / name, f'exec {real} -U__GNUC__ -D__GNUC__=99 "$@"')
    write_script(tmp_path / "g++-98", f'exec {real} "$@"')
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.delenv("CXX", raising=False)
    chosen = cuda_choices.choose_host_compiler(IsolatedHost(tmp_path), toolkit)
    assert chosen == f"{tmp_path}/g++-98"


@pytest.mark.parametrize(
    ("smi", "chosen"), [("exit 9", 80), ("echo 8.9", 86), ("echo 12.0", 90), ("echo 6.1", 75)]
)
def test_the_architecture_is_the_closest_accepted(tmp_path, monkeypatch, smi, chosen):
    write_script(tmp_path / "nvidia-smi", smi)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cuda_choices.choose_architecture(LocalHost(), [75, 80, 86, 90]) == chosen


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("set(CMAKE_CUDA_ARCHITECTURES 20)", ""),
        ("", "set_target_properties(k PROPERTIES CUDA_ARCHITECTURES native)"),
    ],
)
def test_an_unusable_architecture_is_replaced_with_nvcc_off_path(
    toolkit, checkout, only_on_path, monkeypatch, before, after
):
    only_on_path("cmake", "ninja", "gcc", "g++", "as", "ld", "ar", "git", "uname", "sh")
    monkeypatch.setenv("CUDA_HOME", str(Path(toolkit.nvcc).parents[1]))
    checkout.write(CUDA_PROJECT.format(before=before, after=after)).build()
    flags = " ".join(checkout.commands["k.cu"].arguments)
    assert "compute_20" not in flags
    assert "compute_" in flags or "native" in flags
    assert not checkout.configures()


def test_a_target_made_before_cuda_is_enabled_gets_an_architecture(toolkit, checkout):
    late = "enable_language(CUDA)\ntarget_sources(k PRIVATE k.cu)"
    fixture = CUDA_PROJECT.format(before="", after=late).replace("p CUDA", "p NONE")
    checkout.write(fixture.replace("add_library(k k.cu)", "add_library(k)")).build()
    assert "compute_" in " ".join(checkout.commands["k.cu"].arguments)


def test_with_no_toolkit_the_error_says_how_to_get_one(checkout, only_on_path, monkeypatch):
    only_on_path("cmake", "ninja", "git")
    for name in ("CUDACXX", "CUDAHOSTCXX", *cuda.ROOT_VARIABLES):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(cuda, "find_toolkit", lambda host, python: None)
    with pytest.raises(CindexError, match="needs a CUDA toolkit"):
        checkout.write(CUDA_PROJECT.format(before="", after="")).build()


def test_a_project_without_cuda_ignores_a_broken_toolkit(checkout, monkeypatch):
    monkeypatch.setenv("CUDACXX", "/absent/nvcc")
    monkeypatch.setenv("CUDA_HOME", "/absent")
    checkout.write("//- CMakeLists.txt\nproject(p C)\nadd_library(a a.c)\n//- a.c\n")
    assert checkout.build() == "Configuring with CMake\n"
