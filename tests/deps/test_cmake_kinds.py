"""Each way in which CMake fetches, served from a mirror with upstream out of bounds."""

import shutil

import pytest
from deps.world import commit, git, link, result, states

pytestmark = pytest.mark.usefixtures("with_each_cmake")

NO_BUILD = 'CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND ""'


def mirror_everything(world):
    shutil.copytree(world.server.root, world.mirror, dirs_exist_ok=True)
    return {"mirror": [world.mirror], "offline": True}


def test_fetch_content_takes_one_configure_and_keeps_its_patch(world):
    url, pin = world.upstream("a")
    _, inner = world.upstream("inner")
    outer_url, _ = world.upstream("outer")
    commit(
        world.server.root / "outer",
        {
            "CMakeLists.txt": "include(FetchContent)\n"
            f"FetchContent_Declare(A GIT_REPOSITORY {url} GIT_TAG v2)\n"
            "FetchContent_MakeAvailable(A)"
        },
    )
    link(world.server.root / "outer", "inner", "../inner", inner)
    archive, digest = world.archive("b")
    plain, _ = world.archive("c")
    world.lists(f"""
        FetchContent_Declare(A GIT_REPOSITORY {url} GIT_TAG {pin}
            PATCH_COMMAND ${{CMAKE_COMMAND}} -E copy a.h "patched copy.h")
        FetchContent_Declare(outer GIT_REPOSITORY {outer_url} GIT_TAG origin/main GIT_SHALLOW ON)
        FetchContent_Declare(b URL {archive} URL_HASH SHA256={digest.upper()} UPDATE_COMMAND "")
        FetchContent_Declare(c URL {plain})
        FetchContent_Declare(unused GIT_REPOSITORY {world.server.url}/unused)
        FetchContent_MakeAvailable(outer b c)""")
    supply = world.configure(**mirror_everything(world))
    assert states(supply) == dict.fromkeys(["outer", "outer/inner", "a", "b", "c"], "cached")
    sources = world.build / "_deps"
    assert (sources / "a-src/patched copy.h").read_text() == "one"
    assert (sources / "outer-src/inner/inner.h").read_text() == "one"
    assert (sources / "b-src/b.h").read_text() == (sources / "c-src/c.h").read_text() == "packed"
    assert git(sources / "a-src", "config", "remote.origin.url") == url
    assert world.server.requests == []
    assert "Warning" not in world.output
    assert world.fetch(offline=True).configure_key == supply.configure_key


def test_external_projects_clone_and_download_from_the_cache(world):
    url, _ = world.upstream("dep")
    other, _ = world.upstream("dep2")
    archive, digest = world.archive("b")
    world.lists(f"""
        ExternalProject_Add(dep GIT_REPOSITORY {url} GIT_TAG v1 PREFIX p {NO_BUILD}
            PATCH_COMMAND git clone {other} extra COMMAND cd extra && git checkout tags/v1 -b v1)
        ExternalProject_Add(b URL {archive} {archive}.old URL_HASH SHA256={digest}
            PREFIX p {NO_BUILD})
        ExternalProject_Add(raw URL {archive} DOWNLOAD_NO_EXTRACT ON PREFIX p {NO_BUILD}
            PATCH_COMMAND ${{CMAKE_COMMAND}} -E copy <DOWNLOAD_DIR>/b.tar.gz kept)""")
    supply = world.configure(**mirror_everything(world))
    assert "Warning" not in world.output
    world.run_steps(supply)
    sources = world.build / "p/src"
    assert (
        (sources / "dep/dep.h").read_text() == (sources / "dep/extra/dep2.h").read_text() == "one"
    )
    assert (sources / "b/b.h").exists() and (sources / "raw/kept").exists()
    assert world.server.requests == []


def test_a_missing_nested_submodule_does_not_stop_the_clone(world):
    url, _ = world.upstream("a")
    pin = link(world.server.root / "a", "docs", f"{world.server.url}/lost", "1" * 40)
    world.lists(f"ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG {pin} PREFIX p {NO_BUILD})")
    supply = world.configure()
    assert states(supply) == {"a": "cached", "a/docs": "missing"}
    world.run_steps(supply)
    assert (world.build / "p/src/a/a.h").exists()


def test_a_step_can_check_out_another_tag_in_a_submodule(world):
    world.submodule("a")
    world.lists(f"""ExternalProject_Add(a SOURCE_DIR ${{CMAKE_SOURCE_DIR}}/ext/a {NO_BUILD}
        PATCH_COMMAND git checkout -- . && git checkout v2)""")
    first = world.configure(**mirror_everything(world))
    world.run_steps(first)
    assert (world.root / "ext/a/a.h").read_text() == "two"
    second = world.configure(offline=True)
    assert states(second) == {"ext/a": "in place", "a": "cached"}
    assert second.generate_key == first.generate_key


def test_packages_fetched_the_way_of_cpm(world):
    """CPM.cmake is itself downloaded, and hands FetchContent_Populate one list."""
    url, _ = world.upstream("a")
    archive, _ = world.archive("b")
    (world.server.root / "CPM.cmake").write_text("""
        include(FetchContent)
        function(CPMAddPackage)
          cmake_parse_arguments(CPM_ARGS "" NAME "" ${ARGN})
          FetchContent_Populate(${CPM_ARGS_NAME} "${CPM_ARGS_UNPARSED_ARGUMENTS}")
          set(${CPM_ARGS_NAME}_SOURCE_DIR "${${CPM_ARGS_NAME}_SOURCE_DIR}" PARENT_SCOPE)
        endfunction()""")
    world.lists(f"""
        if(NOT EXISTS ${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
          file(DOWNLOAD {world.server.url}/CPM.cmake ${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
        endif()
        include(${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
        CPMAddPackage(NAME a GIT_REPOSITORY {url} GIT_TAG v1)
        CPMAddPackage(NAME b URL {archive})
        file(READ ${{a_SOURCE_DIR}}/a.h first)
        file(READ ${{b_SOURCE_DIR}}/b.h second)
        message(STATUS "got ${{first}} ${{second}}")""")
    options = mirror_everything(world)
    for _ in range(2):
        kinds = {e.dependency.name: e.dependency.kind for e in world.configure(**options).results}
        assert kinds == {"CPM.cmake": "download", "a": "CPM", "b": "CPM"}
        assert "got one packed" in world.output


def test_downloads_report_their_status(world):
    url, digest = world.archive("a")
    world.lists(f"""
        file(
          DOWNLOAD {url} here/a.tgz EXPECTED_HASH SHA256={digest} STATUS good)
        file(DOWNLOAD {url}.lost lost EXPECTED_MD5 {"0" * 32} STATUS bad LOG log)
        file(DOWNLOAD {url}.big big STATUS skipped)
        message(STATUS "${{good}}|${{bad}}|${{skipped}}")""")
    supply = world.configure(unneeded=["*.big"])
    assert states(supply) == {"a.tgz": "cached", "lost": "missing", "big": "not needed"}
    assert '0;"No error"|7;"cindex could not get it"|0;"No error"' in world.output
    assert result(supply, "a.tgz").version == digest
    assert (world.build / "here/a.tgz").exists() and not (world.build / "lost").exists()


def test_the_wrapped_file_command_does_what_the_real_one_does(world):
    world.lists(r"""
        if(FALSE)
          file(DOWNLOAD nothing nowhere)
        endif()
        set(f "${CMAKE_BINARY_DIR}/f")
        file(WRITE "${f}" "a;b\\c \${x} @f@ \"q\" [[\n" "" "é\n")
        file(APPEND "${f}" [==[${raw}\n]] ]==])
        file(READ "${f}" text)
        file(STRINGS "${f}" lines REGEX "(r.w)")
        set(match "${CMAKE_MATCH_1}")
        file(SHA3_256 "${f}" hash)
        file(SIZE "${f}" size)
        file(GLOB found RELATIVE "${CMAKE_SOURCE_DIR}" *.txt)
        file(GLOB none *.none)
        file(RELATIVE_PATH relative "${CMAKE_SOURCE_DIR}" "${f}")
        file(REAL_PATH . real)
        file(TO_CMAKE_PATH "a:b" paths)
        file(RENAME absent other RESULT renamed)
        file(LOCK "${f}.lock" RESULT_VARIABLE locked)
        file(CONFIGURE OUTPUT g CONTENT "@size@" @ONLY)
        file(READ "${CMAKE_BINARY_DIR}/g" configured)
        foreach(v text lines match hash size found none relative real paths renamed locked
                configured)
          if(DEFINED ${v})
            message("${v}=${${v}}")
          endif()
        endforeach()""")
    lists = world.root / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("3.24", "3.24...4.0"))
    world.configure()
    wrapped = [line for line in world.output.splitlines() if not line.startswith("--")]
    world.forget()
    world.run_cmake(["-S", world.root, "-B", world.build], {})
    assert wrapped == [line for line in world.output.splitlines() if not line.startswith("--")]
    assert "size=" in world.output


def test_all_that_is_missing_is_found_in_one_configure_that_still_succeeds(world, capsys):
    url, pin = world.upstream(
        "a", **{"CMakeLists.txt": "add_library(a::a INTERFACE IMPORTED GLOBAL)"}
    )
    archive, _ = world.archive("b")
    world.lists(f"""
        FetchContent_Declare(a GIT_REPOSITORY {url} GIT_TAG {pin})
        FetchContent_MakeAvailable(a)
        FetchContent_Populate(b URL {archive})
        add_subdirectory(${{b_SOURCE_DIR}} ${{b_BINARY_DIR}})
        enable_language(C)
        add_executable(app app.c)
        target_link_libraries(app a::a)""")
    (world.root / "app.c").write_text("int main(void) {}")
    supply = world.configure(offline=True)
    assert states(supply) == {"a": "missing", "b": "missing"}
    assert world.fetch().configure_key != supply.configure_key


def test_a_new_pin_and_a_refreshed_branch_reach_an_existing_clone(world):
    url, pin = world.upstream("a")
    header = world.build / "_deps/a-src/a.h"
    declare = "FetchContent_Declare(a GIT_REPOSITORY {} GIT_TAG {})\nFetchContent_MakeAvailable(a)"
    for version, text in ((pin[:9], "one"), ("v2", "two"), ("main", "two")):
        world.lists(declare.format(url, version))
        world.configure()
        assert header.read_text() == text
    commit(world.server.root / "a", {"a.h": "three"})
    supply = world.configure()
    assert header.read_text() == "two"
    supply.fetcher.repositories.obtain(supply.results[0].dependency, refresh=True)
    world.configure()
    assert header.read_text() == "three"


def test_what_the_user_supplies_is_not_fetched(world):
    url, _ = world.upstream("a")
    (world.root / "own").mkdir()
    (world.root / "b-config.cmake").write_text("")
    world.lists(f"""
        set(FETCHCONTENT_SOURCE_DIR_A ${{CMAKE_SOURCE_DIR}}/own)
        FetchContent_Declare(a GIT_REPOSITORY {url})
        FetchContent_Declare(b GIT_REPOSITORY {url} FIND_PACKAGE_ARGS PATHS ${{CMAKE_SOURCE_DIR}})
        FetchContent_MakeAvailable(a b)""")
    assert world.configure().results == []
    assert world.server.requests == []


def test_the_projects_wrappers_and_the_users_include_still_run(world):
    url, _ = world.upstream("a")
    (world.root / "mine.cmake").write_text('message(STATUS "mine ran")')
    world.lists(f"""
        function(FetchContent_Declare)
          _FetchContent_Declare(${{ARGV}} GIT_TAG v1)
        endfunction()
        FetchContent_Declare(a GIT_REPOSITORY {url})
        FetchContent_MakeAvailable(a)""")
    world.configure(define={"CMAKE_PROJECT_INCLUDE_BEFORE": str(world.root / "mine.cmake")})
    assert (world.build / "_deps/a-src/a.h").read_text() == "one"
    assert "mine ran" in world.output
    assert "hook.cmake" not in (world.build / "CMakeCache.txt").read_text()


def test_the_users_own_build_fetches_what_we_stood_in_for(world, tmp_path):
    url, _ = world.upstream("a")
    world.lists(
        f"FetchContent_Declare(a GIT_REPOSITORY {url} GIT_TAG v1)\nFetchContent_MakeAvailable(a)"
    )
    world.build = tmp_path / "theirs"
    world.configure(offline=True, build_dir=str(world.build))
    world.run_cmake(["--build", world.build], {})
    assert (world.build / "_deps/a-src/a.h").read_text() == "one"


def test_offline_also_holds_for_what_the_hook_cannot_serve(world):
    url, _ = world.upstream("a")
    archive, _ = world.archive("b")
    (world.root / "get.cmake").write_text(f"file(DOWNLOAD {archive} {world.root}/got)")
    world.lists(f"""
        execute_process(COMMAND git clone {url} ${{CMAKE_BINARY_DIR}}/a)
        execute_process(COMMAND ${{CMAKE_COMMAND}} -P ${{CMAKE_SOURCE_DIR}}/get.cmake
            WORKING_DIRECTORY ${{CMAKE_BINARY_DIR}})
        file(DOWNLOAD {archive} {world.root}/got HTTPHEADER "Accept: */*")""")
    world.configure(offline=True)
    assert world.server.requests == []
    world.configure()
    assert world.server.requests.count("/b.tar.gz") == 2 and (world.build / "a/a.h").exists()


def test_a_clone_that_we_do_not_know_is_not_caught_by_a_shorter_url(world):
    url, _ = world.upstream("dep")
    other, _ = world.upstream("dep2")
    world.lists(f"""
        FetchContent_Populate(dep GIT_REPOSITORY {url} GIT_TAG v1)
        execute_process(COMMAND git clone {other} ${{CMAKE_BINARY_DIR}}/two)""")
    world.configure()
    assert (world.build / "two/dep2.h").exists()
