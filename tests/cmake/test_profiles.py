"""Choosing, reading and applying profiles, which are cindex's presets for known projects."""

import json
import os
import subprocess
import sys

import pytest
from support import need

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.profiles import choose_profile, read_profile, shipped_directory
from cindex.deps import DependencyManager

SHIPPED = [
    path for path in sorted(shipped_directory().glob("*.json")) if read_profile(path).presets
]
REPORTING_PROJECT = """
//- CMakeLists.txt
cmake_minimum_required(VERSION 3.16)
project(toy NONE)
if(GPU AND EXISTS ${CMAKE_SOURCE_DIR}/no_cudnn)
  message(FATAL_ERROR "toy needs cudnn")
endif()
file(WRITE ${CMAKE_BINARY_DIR}/report "${GPU} ${A} ${PY} $ENV{E}")
"""


def profile(**options):
    """The fixture text of a profile named toy, with `options` as its vendor.cindex object."""
    common = {"name": "common", "hidden": True, "environment": {"E": "${sourceDirName}"}}
    common["cacheVariables"] = {"A": {"type": "STRING", "value": "common"}, "PY": "plain"}
    common["vendor"] = {"cindex": {"cacheVariables": {"PY": "${pythonVersion}"}}}
    cpu = {"name": "cpu", "inherits": "common", "cacheVariables": {"GPU": False}}
    gpu = {"name": "gpu", "inherits": ["common"], "cacheVariables": {"GPU": True, "A": "gpu"}}
    document = {"version": 4, "vendor": {"cindex": options}, "configurePresets": [common, cpu, gpu]}
    return f"//- cmake_presets/toy.json\n{json.dumps(document)}\n"


@pytest.fixture
def toy(checkout):
    """A checkout with a profile, whose report is the values of GPU, A, PY and $ENV{E}."""
    checkout.settings["python"] = sys.executable
    return checkout.write(REPORTING_PROJECT + profile(cudaSwitch="GPU"))


PYTHON_VERSION = "{}.{}".format(*sys.version_info)


def test_a_profile_in_the_checkout_applies_and_flags_win_over_it(toy):
    toy.build(define={"GPU": "OFF"})
    assert toy.reported() == f"OFF common {PYTHON_VERSION} project"
    toy.build(define={"GPU:BOOL": "1", "PY": "3.7"})
    assert toy.reported() == "1 gpu 3.7 project"
    toy.build(preset="cpu")
    assert toy.reported().startswith("OFF common")
    toy.build(project="none")
    assert toy.reported().strip() == ""


def test_cuda_is_used_if_found_and_dropped_if_configure_fails(toy):
    need("nvcc")
    toy.build()
    assert toy.reported().startswith("ON gpu")
    stderr = toy.write("//- no_cudnn\n").build()
    assert toy.reported().startswith("OFF common")
    assert "-D GPU=ON" in stderr
    assert not toy.configures()
    with pytest.raises(CindexError, match="CUDNN_ROOT"):
        toy.build(define={"GPU": "ON"})


def test_cuda_is_left_out_if_it_is_not_found(toy, monkeypatch):
    monkeypatch.setattr("cindex.toolchain.cuda.find_toolkit", lambda host, python: None)
    assert "CUDA" not in toy.build()
    assert toy.reported().startswith("OFF common")


def test_a_cuda_preset_is_not_tried_without_its_headers(toy):
    need("nvcc")
    needs = {"cudaHeaders": {"absent_dnn.h": ["DNN_ROOT"]}, "neededWith": {"GPU": ["kernels"]}}
    stderr = toy.write(profile(cudaSwitch="GPU", **needs)).build()
    assert "needs absent_dnn.h" in stderr and "again" not in stderr
    assert toy.reported().startswith("OFF")
    with pytest.raises(CindexError, match="set DNN_ROOT"):
        toy.build(define={"GPU": "ON"})
    toy.build(define={"DNN_ROOT": "/opt/dnn"})
    assert toy.reported().startswith("ON")


def test_a_profile_that_does_not_fit_says_so(toy):
    other = profile(recognise={"CMakeLists.txt": "other", "cmake_presets": ""})
    toy.write("//- CMakeLists.txt\ncmake_minimum_required(VERSION 3.20)\nproject(a NONE)\n" + other)
    assert "resembles toy, but" in toy.build()
    stderr = toy.build(project="toy", preset="cpu")
    assert "expects another CMakeLists.txt" in stderr and "no use of A, GPU, PY" in stderr


PYTORCH = """
    //- CMakeLists.txt
    cmake_minimum_required(VERSION 3.20)
    set(SKBUILD_PROJECT_NAME torch)
    project(${SKBUILD_PROJECT_NAME} NONE)
    include(cmake/PreBuildSteps.cmake)
    option(USE_FBGEMM "" ON)
    option(USE_GLOO "" ON)
    file(WRITE ${CMAKE_BINARY_DIR}/report "${USE_FBGEMM} ${USE_GLOO} [${USE_SYSTEM_LIBS}]")
    //- cmake/PreBuildSteps.cmake
    if(NOT DEFINED USE_SYSTEM_LIBS OR NOT USE_SYSTEM_LIBS)
      message(FATAL_ERROR "A submodule is empty")
    endif()
    //- third_party/fbgemm/external/asmjit/CMakeLists.txt
    //- aten/src/ATen/a.h
    //- c10/a.h
    //- torch/csrc/a.h
"""


def test_pytorch_configures_with_empty_submodules_and_names_what_is_off(checkout, monkeypatch):
    monkeypatch.setattr(DependencyManager, "provide_python", lambda self, python, *_: python)
    stderr = checkout.write(PYTORCH).build(preset="pytorch-cpu")
    assert checkout.reported() == "ON OFF []"
    assert "USE_GLOO is set to OFF, because gloo is absent" in stderr
    assert "USE_FBGEMM" not in stderr and "USE_NCCL" not in stderr


def test_an_existing_directory_keeps_its_options_against_a_profile(toy):
    toy.use_user_directory("Ninja", "-DA=users", "-DGPU=OFF")
    toy.build()
    assert toy.reported() == "OFF users  project"
    toy.build(project="toy")
    assert toy.reported() == f"OFF users {PYTHON_VERSION} project"


def test_the_default_python_is_that_of_the_active_environment(toy, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "env"))
    toy.write(profile().replace("${pythonVersion}", "${python}")).build(python=None)
    assert toy.reported().split()[2] == str(tmp_path / "env/bin/python")


@pytest.mark.parametrize(
    ("needs", "named"),
    [({"programs": {"frobnicate": ""}}, "frobnicate"), ({"modules": ["no-such-wheel"]}, "no-such")],
)
def test_requirements_are_checked_before_configure_starts(toy, needs, named):
    with pytest.raises(CindexError, match=named):
        toy.write(profile(**needs)).build(offline=True)
    assert not toy.directory.exists()


def test_flags_are_added_to_the_sources_that_match(checkout):
    checkout.write(
        REPORTING_PROJECT.replace("NONE)", "C)\nadd_library(a a.c sub/b.c)")
        + "//- a.c\n//- sub/b.c\n"
    )
    checkout.write(profile(flags={"sub": ["-DEXTRA"]})).build()
    with_flag = [name for name, each in checkout.commands.items() if "-DEXTRA" in each.arguments]
    assert with_flag == ["b.c"]


def test_a_variable_makes_a_dependency_needed(project):
    project.write(profile(unneeded=["docs"], neededWith={"A": ["a", "both"], "B": ["both"]}))
    toy = choose_profile(project.context())
    assert toy.unneeded_dependencies({"A": "OFF"}) == ["docs", "a", "both"]
    assert toy.unneeded_dependencies({"B": "on"}) == ["docs", "a"]


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ("//- CMakeLists.txt\nproject(paddle CXX C)\n//- paddle/fluid/a.cc\n", "paddle"),
        ("//- CMakeLists.txt\nproject(paddleboard)\n//- paddle/fluid/a.cc\n", None),
        (
            "//- CMakeLists.txt\nproject(rocksdb\n  VERSION 7)\n//- include/rocksdb/db.h\n",
            "rocksdb",
        ),
        ("//- CMakeLists.txt\n//- cmake_presets/users.json\n{ not for cindex\n", None),
        (REPORTING_PROJECT + profile(recognise={"CMakeLists.txt": "other"}), None),
    ],
)
def test_a_profile_is_chosen_by_its_recognise_key(project, files, name):
    found = choose_profile(project.write(files).context())
    assert (found and found.name) == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_profile_saved_on_windows_reads_the_same(project, encoding):
    path = project.write(profile(cudaSwitch="GPU")).root / "cmake_presets/toy.json"
    clean = read_profile(path)
    text = json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n")
    path.write_bytes(text.encode(encoding))
    assert choose_profile(project.context()) == clean


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        (profile()[:-5], "not JSON"),
        (profile(modulse=[]), "unknown field `modulse`"),
        (profile(modules="jinja2"), "Expected `array`.*vendor.cindex.modules"),
        (profile(version=2), "version 2"),
        (profile(recognise={"a": "("}), "not a regular expression"),
        (profile().replace('"inherits": "common"', '"inherits": "cpu"'), "cpu inherits cpu"),
        (profile().replace("${pythonVersion}", "${snake}"), "unknown macro"),
    ],
)
def test_a_faulty_profile_is_explained(toy, text, fault):
    with pytest.raises(CindexError, match=fault):
        toy.write(text).build(project="toy")


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_plain_cmake_accepts_each_shipped_profile(project, path):
    user_presets = json.dumps({"version": 4, "include": [os.fspath(path)]})
    project.write(f"{REPORTING_PROJECT}//- CMakeUserPresets.json\n{user_presets}")
    for preset in read_profile(path).presets:
        command = [need("cmake"), "--preset", preset.name, "-N", "--log-level=VERBOSE"]
        listed = subprocess.run(
            command, cwd=project.root, capture_output=True, text=True, check=True
        )
        assert preset.variables["CMAKE_EXPORT_COMPILE_COMMANDS"] == "ON"
        assert "CMAKE_EXPORT_COMPILE_COMMANDS" in listed.stdout


def test_a_cmake_that_the_profile_allows_is_found_further_along_the_path(
    toy, tmp_path, monkeypatch
):
    too_new = tmp_path / "first/cmake"
    too_new.parent.mkdir()
    too_new.write_text("#!/bin/sh\necho cmake version 99.0.0\n")
    too_new.chmod(0o755)
    need("cmake")
    monkeypatch.setenv("PATH", f"{too_new.parent}:{os.environ['PATH']}")
    toy.write(profile(programs={"cmake": "cmake<99"})).build(preset="cpu", offline=True)
    assert toy.reported().startswith("OFF common")


def test_an_edit_to_a_file_listed_under_skimmed_does_not_reconfigure(toy):
    toy.write(
        REPORTING_PROJECT
        + "file(READ a.cc text)\nfile(READ a.h text)\n"
        + profile(skimmed=["*.cc"])
    )
    toy.write("//- a.cc\n//- a.h\n").build(preset="cpu")
    assert not toy.write("//- a.cc\nint a;\n").configures(preset="cpu")
    assert toy.write("//- a.h\nint a;\n").configures(preset="cpu")


def test_a_bazel_profile_needs_no_presets(tmp_path):
    (path := tmp_path / "toy.json").write_text('{"vendor": {"cindex": {"bazel": {}}}}')
    assert read_profile(path).presets == []


def test_loosely_typed_values_that_release_0_1_accepted_still_load(tmp_path):
    base = {"name": "base", "hidden": 1, "toolchainFile": {"value": "cross.cmake"}}
    presets = [base, {"name": "shown", "hidden": None, "inherits": "base"}]
    profile = {"vendor": {"cindex": {"version": 1.0}}, "configurePresets": presets}
    (tmp_path / "old.json").write_text(json.dumps(profile))
    [preset] = read_profile(tmp_path / "old.json").presets
    assert (preset.name, preset.variables) == ("shown", {"CMAKE_TOOLCHAIN_FILE": "cross.cmake"})
