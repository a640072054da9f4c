"""The `cindex deps` commands, and the installation of a profile's Python packages."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from deps.scenario import commit, git, write_archive
from support import Project

from cindex.base.errors import CindexError
from cindex.deps.cache.inventory import fill_cache


def write_wheel(directory, name, version="1.0", needs=""):
    directory.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": f"VERSION = {version!r}\ndef main(): print('ran')\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + f"Requires-Dist: {needs}\n" * bool(needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name}-tool = {name}:main\n",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(directory / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def listed_states(project):
    return {row["name"]: row["state"] for row in project.json("deps", "list")}


def test_a_pack_carries_everything_to_a_machine_without_a_network(scenario, tmp_path):
    scenario.add_submodule("a")
    git(scenario.root, "submodule", "update", "--init")
    url, _ = scenario.add_repository("b")
    archive, _ = scenario.add_archive("c")
    write_wheel(scenario.mirror, "gadget")
    scenario.write_cmakelists(f"""
        FetchContent_Declare(b GIT_REPOSITORY {url} GIT_TAG v1)
        FetchContent_Declare(c URL {archive})
        FetchContent_MakeAvailable(b c)
        execute_process(COMMAND gadget-tool COMMAND_ERROR_IS_FATAL ANY)
        enable_language(C)
        add_library(app app.c)
        target_include_directories(app PRIVATE ext/a ${{b_SOURCE_DIR}} ${{c_SOURCE_DIR}})""")
    profile = {
        "version": 4,
        "vendor": {"cindex": {"programs": {"gadget-tool": "gadget"}}},
        "configurePresets": [{"name": "app"}],
    }
    scenario.project.write(f"""
        //- cmake_presets/app.json
        {json.dumps(profile)}
        //- app.c
        #if __has_include("a.h") && __has_include("b.h") && __has_include("c.h")
        int all_there;
        #endif
        """)
    scenario.project.run("deps", "pack", tmp_path / "pack", "--mirror", scenario.mirror)

    scenario.reset_machine()
    for directory in (scenario.root / "ext/a", scenario.root / ".git/modules", scenario.mirror):
        shutil.rmtree(directory)
    scenario.project.run("deps", "unpack", tmp_path / "pack")
    assert "missing" not in scenario.project.run("build", "--offline").stderr.lower()
    assert scenario.project.places("def", "all_there") == ["app.c:2"]
    assert listed_states(scenario.project) == {
        "ext/a": "in place",
        "b": "cached",
        "c": "cached",
        "gadget": "in place",
    }
    assert "Configuring" not in scenario.project.run("build").stderr
    assert scenario.server.requests == []

    (tmp_path / "cut").write_bytes((tmp_path / "pack").read_bytes()[:5000])
    refused = scenario.project.run("deps", "unpack", tmp_path / "cut", status=2)
    assert "not a whole pack" in refused.stderr


def test_a_packed_match_by_name_is_cached_only_for_the_unpacking_checkout(scenario, tmp_path):
    url, _ = scenario.add_repository("a")
    archive, _ = scenario.add_archive("b")
    verified_url, _ = scenario.add_repository("c")
    commit(scenario.mirror / "a", tag="v1")
    write_archive(scenario.mirror / "b.tar.gz", {"other": b""})
    scenario.write_cmakelists(f"""
        ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG v1)
        ExternalProject_Add(b URL {archive})
        ExternalProject_Add(c GIT_REPOSITORY {verified_url} GIT_TAG v1)""")
    lists = (scenario.root / "CMakeLists.txt").read_text()
    scenario.project.run("deps", "pack", tmp_path / "pack", "--mirror", scenario.mirror)

    for _ in ("as it was made", "packed again from the cache"):
        scenario.reset_machine()
        stderr = scenario.project.run("deps", "unpack", tmp_path / "pack").stderr
        other = Project(tmp_path / "other").write(f"//- CMakeLists.txt\n{lists}")
        assert listed_states(other) == {"a": "missing", "b": "missing", "c": "cached"}
        assert f"2 dependencies identified by name alone, so only {scenario.root} will" in stderr
        scenario.project.run("deps", "pack", tmp_path / "pack", "--offline")


def test_a_moved_checkout_gets_its_dependencies_from_the_cache(scenario, tmp_path):
    a, _ = scenario.add_archive("a")
    b, digest = scenario.add_archive("b")
    c, _ = scenario.add_repository("c")
    scenario.write_cmakelists(f"""
        FetchContent_Declare(a URL {a})
        FetchContent_MakeAvailable(a)
        file(DOWNLOAD {b} ${{CMAKE_BINARY_DIR}}/b.tgz EXPECTED_HASH SHA256={digest})
        set(idle CONFIGURE_COMMAND true BUILD_COMMAND true INSTALL_COMMAND true)
        ExternalProject_Add(b URL {b} SOURCE_DIR b ${{idle}})
        ExternalProject_Add(c GIT_REPOSITORY {c} GIT_TAG v1 SOURCE_DIR c ${{idle}})
        enable_language(C)
        add_library(app app.c)
        add_dependencies(app b c)
        include_directories(${{a_SOURCE_DIR}} ${{CMAKE_BINARY_DIR}}/b ${{CMAKE_BINARY_DIR}}/c)""")
    scenario.project.write("//- app.c\n#include <a.h>\n#include <b.h>\n#include <c.h>\n")
    scenario.project.run("build", "--no-index")
    scenario.project.root = scenario.root.rename(tmp_path / "moved")
    scenario.project.run("build", "--no-index", "--offline")
    made = {path.name for path in (tmp_path / "moved/.cindex/build").rglob("*")}
    assert made >= {"a.h", "b.h", "b.tgz", "c.h"}


def test_list_fetches_nothing_and_fetch_fails_while_something_is_missing(scenario):
    pin = scenario.add_submodule("a")
    url, _ = scenario.add_repository("b")
    scenario.write_cmakelists(f"ExternalProject_Add(b GIT_REPOSITORY {url} GIT_TAG v1)")
    assert listed_states(scenario.project) == {"ext/a": "missing", "b": "missing"}
    failed = scenario.project.run("deps", "fetch", "--offline", status=2)
    assert f"git clone {url} " in failed.stderr
    assert scenario.server.requests == []
    scenario.project.run("deps", "fetch")
    upstream = f"{scenario.server.url}/a"
    first_line = scenario.project.run("deps", "list").stdout.splitlines()[0]
    assert first_line.split() == ["ext/a", "submodule", "in", "place", pin[:12], upstream, upstream]


def test_a_python_that_meets_the_requirements_is_used_directly(scenario):
    wanted = ["pytest>=1", "absent; python_version<'3'"]
    python = scenario.fetch().provide_python(sys.executable, wanted, {"git": "absent"})
    assert python == sys.executable


def test_output_of_a_python_exit_handler_is_ignored(scenario, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import atexit; atexit.register(print, 'bye')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert scenario.fetch().provide_python(sys.executable, ["pytest"], {}) == sys.executable


def test_the_venv_extends_the_users_python_without_changing_it(scenario, monkeypatch):
    write_wheel(scenario.server.root / "wheels", "gadget", needs="widget")
    write_wheel(scenario.server.root / "wheels", "widget")
    write_wheel(scenario.mirror / "deep", "pluggy", "0.0.1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(scenario.server.root / "wheels"))
    manager = scenario.fetch(mirror=[scenario.mirror])
    python = manager.provide_python(sys.executable, ["gadget", "pluggy<0.1", "xxhash"], {})
    check = "import gadget, widget, xxhash, pluggy; assert pluggy.VERSION == '0.0.1'"
    subprocess.run([python, "-c", check], check=True)
    assert subprocess.run([sys.executable, "-c", "import gadget"], capture_output=True).returncode


def test_the_venvs_programs_run_after_the_checkout_has_moved(scenario, tmp_path):
    write_wheel(scenario.mirror, "gadget")
    for name in ("first", "second"):
        scenario.project.root = scenario.project.root.rename(tmp_path / name)
        manager = scenario.fetch(mirror=[scenario.mirror])
        manager.provide_python(sys.executable, [], {"gadget-tool": "gadget"})
        assert subprocess.check_output([manager.python.bin_directory / "gadget-tool"]) == b"ran\n"


def test_all_missing_wheels_are_reported_together(scenario):
    with pytest.raises(CindexError) as caught:
        scenario.fetch(offline=True).provide_python(
            sys.executable, ["gadget<2"], {"no-such": "widget"}
        )
    assert "Missing 2 dependencies" in caught.value.cause
    assert "-d cindex-mirror 'gadget<2'" in caught.value.next_step


def test_filling_the_cache_lists_a_missing_wheel_once(scenario):
    manager = scenario.fetch(offline=True)
    with pytest.raises(CindexError):
        manager.provide_python(sys.executable, ["gadget"], {})
    assert [each.dependency.name for each in fill_cache(manager).missing] == ["gadget"]


def test_a_missing_wheel_is_reported_once_with_advice_on_a_remembered_offline(scenario):
    scenario.write_cmakelists("")
    scenario.project.run("build", "--no-index", "--offline")
    profile = {"version": 4, "vendor": {"cindex": {"programs": {"gadget-tool": "gadget"}}}}
    profile["configurePresets"] = [{"name": "app"}]
    scenario.project.write(f"//- cmake_presets/app.json\n{json.dumps(profile)}")
    stderr = scenario.project.run("build", "--project", "app", status=2).stderr
    assert (stderr.count("Missing 1 dependency"), "--online" in stderr) == (1, True)
