"""`cindex deps`, and the wheels of a profile."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from deps.world import commit, git, write_archive
from support import Project

from cindex.base.errors import CindexError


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


def listed(project):
    return {row["name"]: row["state"] for row in project.json("deps", "list")}


def test_a_pack_carries_everything_to_a_machine_without_a_network(world, tmp_path):
    world.submodule("a")
    git(world.root, "submodule", "update", "--init")
    url, _ = world.upstream("b")
    archive, _ = world.archive("c")
    write_wheel(world.mirror, "gadget")
    world.lists(f"""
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
    world.project.write(f"""
        //- cmake_presets/app.json
        {json.dumps(profile)}
        //- app.c
        #if __has_include("a.h") && __has_include("b.h") && __has_include("c.h")
        int all_there;
        #endif
        """)
    world.project.run("deps", "pack", tmp_path / "pack", "--mirror", world.mirror)

    world.forget()
    for directory in (world.root / "ext/a", world.root / ".git/modules", world.mirror):
        shutil.rmtree(directory)
    world.project.run("deps", "unpack", tmp_path / "pack")
    assert "missing" not in world.project.run("build", "--offline").stderr.lower()
    assert world.project.places("def", "all_there") == ["app.c:2"]
    assert listed(world.project) == {
        "ext/a": "in place",
        "b": "cached",
        "c": "cached",
        "gadget": "in place",
    }
    assert "Configuring" not in world.project.run("build").stderr
    assert world.server.requests == []

    (tmp_path / "cut").write_bytes((tmp_path / "pack").read_bytes()[:5000])
    assert (
        "not a whole pack" in world.project.run("deps", "unpack", tmp_path / "cut", status=2).stderr
    )


def test_a_namesake_in_a_pack_serves_only_the_checkout_that_unpacks_it(world, tmp_path):
    url, archive, sure = world.upstream("a")[0], world.archive("b")[0], world.upstream("c")[0]
    commit(world.mirror / "a", tag="v1")
    write_archive(world.mirror / "b.tar.gz", {"other": b""})
    world.lists(f"""
        ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG v1)
        ExternalProject_Add(b URL {archive})
        ExternalProject_Add(c GIT_REPOSITORY {sure} GIT_TAG v1)""")
    lists = (world.root / "CMakeLists.txt").read_text()
    world.project.run("deps", "pack", tmp_path / "pack", "--mirror", world.mirror)

    for _ in ("as it was made", "packed again from the cache"):
        world.forget()
        said = world.project.run("deps", "unpack", tmp_path / "pack").stderr
        assert listed(Project(tmp_path / "other").write(f"//- CMakeLists.txt\n{lists}")) == {
            "a": "missing",
            "b": "missing",
            "c": "cached",
        }
        assert f"2 dependencies by name alone, which only {world.root} will use" in said
        world.project.run("deps", "pack", tmp_path / "pack", "--offline")


def test_a_moved_checkout_gets_its_dependencies_from_the_cache(world, tmp_path):
    (a, _), (b, digest), (c, _) = world.archive("a"), world.archive("b"), world.upstream("c")
    world.lists(f"""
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
    world.project.write("//- app.c\n#include <a.h>\n#include <b.h>\n#include <c.h>\n")
    world.project.run("build", "--no-index")
    world.project.root = world.root.rename(tmp_path / "moved")
    world.project.run("build", "--no-index", "--offline")
    made = {path.name for path in (tmp_path / "moved/.cindex/build").rglob("*")}
    assert made >= {"a.h", "b.h", "b.tgz", "c.h"}


def test_list_fetches_nothing_and_fetch_fails_while_something_is_missing(world):
    pin = world.submodule("a")
    url, _ = world.upstream("b")
    world.lists(f"ExternalProject_Add(b GIT_REPOSITORY {url} GIT_TAG v1)")
    assert listed(world.project) == {"ext/a": "missing", "b": "missing"}
    failed = world.project.run("deps", "fetch", "--offline", status=2)
    assert f"git clone {url} " in failed.stderr
    assert world.server.requests == []
    world.project.run("deps", "fetch")
    upstream = f"{world.server.url}/a"
    first_line = world.project.run("deps", "list").stdout.splitlines()[0]
    assert first_line.split() == ["ext/a", "submodule", "in", "place", pin[:12], upstream, upstream]


def test_a_python_that_has_everything_is_used_as_it_is(world):
    wanted = ["pytest>=1", "absent; python_version<'3'"]
    assert world.fetch().provide_python(sys.executable, wanted, {"git": "absent"}) == sys.executable


def test_a_python_that_prints_as_it_ends_is_understood(world, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import atexit; atexit.register(print, 'bye')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert world.fetch().provide_python(sys.executable, ["pytest"], {}) == sys.executable


def test_ours_adds_to_the_users_python_and_installs_nothing_into_it(world, monkeypatch):
    write_wheel(world.server.root / "wheels", "gadget", needs="widget")
    write_wheel(world.server.root / "wheels", "widget")
    write_wheel(world.mirror / "deep", "pluggy", "0.0.1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(world.server.root / "wheels"))
    supply = world.fetch(mirror=[world.mirror])
    python = supply.provide_python(sys.executable, ["gadget", "pluggy<0.1", "xxhash"], {})
    check = "import gadget, widget, xxhash, pluggy; assert pluggy.VERSION == '0.0.1'"
    subprocess.run([python, "-c", check], check=True)
    assert subprocess.run([sys.executable, "-c", "import gadget"], capture_output=True).returncode


def test_its_programs_run_after_the_checkout_has_moved(world, tmp_path):
    write_wheel(world.mirror, "gadget")
    for name in ("first", "second"):
        world.project.root = world.project.root.rename(tmp_path / name)
        supply = world.fetch(mirror=[world.mirror])
        supply.provide_python(sys.executable, [], {"gadget-tool": "gadget"})
        assert subprocess.check_output([supply.python.scripts / "gadget-tool"]) == b"ran\n"


def test_all_wheels_that_cannot_be_had_are_named_at_once(world):
    with pytest.raises(CindexError) as caught:
        world.fetch(offline=True).provide_python(
            sys.executable, ["gadget<2"], {"no-such": "widget"}
        )
    assert "Missing 2 dependencies" in caught.value.cause
    assert "-d cindex-mirror 'gadget<2'" in caught.value.next_step


def test_a_missing_wheel_is_told_once_with_the_way_out_of_a_remembered_offline(world):
    world.lists("")
    world.project.run("build", "--no-index", "--offline")
    profile = {"version": 4, "vendor": {"cindex": {"programs": {"gadget-tool": "gadget"}}}}
    profile["configurePresets"] = [{"name": "app"}]
    world.project.write(f"//- cmake_presets/app.json\n{json.dumps(profile)}")
    said = world.project.run("build", "--project", "app", status=2).stderr
    assert (said.count("Missing 1 dependency"), "--reset" in said) == (1, True)
