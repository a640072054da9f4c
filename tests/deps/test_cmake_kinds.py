"""Each way in which CMake fetches a dependency is served from a mirror or from the cache."""

import shutil

import pytest
from deps.scenario import commit, git, link, result_of, states

pytestmark = pytest.mark.usefixtures("with_each_cmake")

NO_BUILD = 'CONFIGURE_COMMAND "" BUILD_COMMAND "" INSTALL_COMMAND ""'


def mirror_everything(scenario):
    shutil.copytree(scenario.server.root, scenario.mirror, dirs_exist_ok=True)
    return {"mirror": [scenario.mirror], "offline": True}


def test_fetch_content_takes_one_configure_and_keeps_its_patch(scenario):
    url, pin = scenario.add_repository("a")
    _, inner = scenario.add_repository("inner")
    outer_url, _ = scenario.add_repository("outer")
    commit(
        scenario.server.root / "outer",
        {
            "CMakeLists.txt": "include(FetchContent)\n"
            f"FetchContent_Declare(A GIT_REPOSITORY {url} GIT_TAG v2)\n"
            "FetchContent_MakeAvailable(A)"
        },
    )
    link(scenario.server.root / "outer", "inner", "../inner", inner)
    archive, digest = scenario.add_archive("b")
    plain, _ = scenario.add_archive("c")
    scenario.write_cmakelists(f"""
        FetchContent_Declare(A GIT_REPOSITORY {url} GIT_TAG {pin}
            PATCH_COMMAND ${{CMAKE_COMMAND}} -E copy a.h "patched copy.h")
        FetchContent_Declare(outer GIT_REPOSITORY {outer_url} GIT_TAG origin/main GIT_SHALLOW ON)
        FetchContent_Declare(b URL {archive} URL_HASH SHA256={digest.upper()} UPDATE_COMMAND "")
        FetchContent_Declare(c URL {plain})
        FetchContent_Declare(unused GIT_REPOSITORY {scenario.server.url}/unused)
        FetchContent_MakeAvailable(outer b c)""")
    manager = scenario.configure(**mirror_everything(scenario))
    assert states(manager) == dict.fromkeys(["outer", "outer/inner", "a", "b", "c"], "cached")
    sources = scenario.build / "_deps"
    assert (sources / "a-src/patched copy.h").read_text() == "one"
    assert (sources / "outer-src/inner/inner.h").read_text() == "one"
    assert (sources / "b-src/b.h").read_text() == (sources / "c-src/c.h").read_text() == "packed"
    assert git(sources / "a-src", "config", "remote.origin.url") == url
    assert scenario.server.requests == []
    assert "Warning" not in scenario.output
    assert scenario.fetch(offline=True).key_for_configure == manager.key_for_configure


def test_external_projects_clone_and_download_from_the_cache(scenario):
    url, _ = scenario.add_repository("dep")
    other, _ = scenario.add_repository("dep2")
    archive, digest = scenario.add_archive("b")
    scenario.write_cmakelists(f"""
        ExternalProject_Add(dep GIT_REPOSITORY {url} GIT_TAG v1 PREFIX p {NO_BUILD}
            PATCH_COMMAND git clone {other} extra COMMAND cd extra && git checkout tags/v1 -b v1)
        ExternalProject_Add(b URL {archive} {archive}.old URL_HASH SHA256={digest}
            PREFIX p {NO_BUILD})
        ExternalProject_Add(raw URL {archive} DOWNLOAD_NO_EXTRACT ON PREFIX p {NO_BUILD}
            PATCH_COMMAND ${{CMAKE_COMMAND}} -E copy <DOWNLOAD_DIR>/b.tar.gz kept)""")
    manager = scenario.configure(**mirror_everything(scenario))
    assert "Warning" not in scenario.output
    scenario.run_steps(manager)
    sources = scenario.build / "p/src"
    assert (
        (sources / "dep/dep.h").read_text() == (sources / "dep/extra/dep2.h").read_text() == "one"
    )
    assert (sources / "b/b.h").exists() and (sources / "raw/kept").exists()
    assert scenario.server.requests == []


def test_a_missing_nested_submodule_does_not_stop_the_clone(scenario):
    url, _ = scenario.add_repository("a")
    pin = link(scenario.server.root / "a", "docs", f"{scenario.server.url}/lost", "1" * 40)
    scenario.write_cmakelists(
        f"ExternalProject_Add(a GIT_REPOSITORY {url} GIT_TAG {pin} PREFIX p {NO_BUILD})"
    )
    manager = scenario.configure()
    assert states(manager) == {"a": "cached", "a/docs": "missing"}
    scenario.run_steps(manager)
    assert (scenario.build / "p/src/a/a.h").exists()


def test_a_step_can_check_out_another_tag_in_a_submodule(scenario):
    scenario.add_submodule("a")
    scenario.write_cmakelists(f"""
        ExternalProject_Add(a SOURCE_DIR ${{CMAKE_SOURCE_DIR}}/ext/a {NO_BUILD}
            PATCH_COMMAND git checkout -- . && git checkout v2)""")
    first = scenario.configure(**mirror_everything(scenario))
    scenario.run_steps(first)
    assert (scenario.root / "ext/a/a.h").read_text() == "two"
    second = scenario.configure(offline=True)
    assert states(second) == {"ext/a": "in place", "a": "cached"}
    assert second.key_for_generation == first.key_for_generation


def test_cpm_packages_come_from_the_mirror(scenario):
    """CPM.cmake is itself downloaded, and passes FetchContent_Populate its options as one list."""
    url, _ = scenario.add_repository("a")
    archive, _ = scenario.add_archive("b")
    (scenario.server.root / "CPM.cmake").write_text("""
        include(FetchContent)
        function(CPMAddPackage)
          cmake_parse_arguments(CPM_ARGS "" NAME "" ${ARGN})
          FetchContent_Populate(${CPM_ARGS_NAME} "${CPM_ARGS_UNPARSED_ARGUMENTS}")
          set(${CPM_ARGS_NAME}_SOURCE_DIR "${${CPM_ARGS_NAME}_SOURCE_DIR}" PARENT_SCOPE)
        endfunction()""")
    scenario.write_cmakelists(f"""
        if(NOT EXISTS ${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
          file(DOWNLOAD {scenario.server.url}/CPM.cmake ${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
        endif()
        include(${{CMAKE_BINARY_DIR}}/cmake/CPM.cmake)
        CPMAddPackage(NAME a GIT_REPOSITORY {url} GIT_TAG v1)
        CPMAddPackage(NAME b URL {archive})
        file(READ ${{a_SOURCE_DIR}}/a.h first)
        file(READ ${{b_SOURCE_DIR}}/b.h second)
        message(STATUS "got ${{first}} ${{second}}")""")
    options = mirror_everything(scenario)
    for _ in range(2):
        kinds = {
            e.dependency.name: e.dependency.kind for e in scenario.configure(**options).results
        }
        assert kinds == {"CPM.cmake": "download", "a": "CPM", "b": "CPM"}
        assert "got one packed" in scenario.output


def test_downloads_report_their_status(scenario):
    url, digest = scenario.add_archive("a")
    scenario.write_cmakelists(f"""
        file(
          DOWNLOAD {url} here/a.tgz EXPECTED_HASH SHA256={digest} STATUS good)
        file(DOWNLOAD {url}.lost lost EXPECTED_MD5 {"0" * 32} STATUS bad LOG log)
        file(DOWNLOAD {url}.big big STATUS skipped)
        message(STATUS "${{good}}|${{bad}}|${{skipped}}")""")
    manager = scenario.configure(unneeded=["*.big"])
    assert states(manager) == {"a.tgz": "cached", "lost": "missing", "big": "not needed"}
    assert '0;"No error"|7;"cindex could not get it"|0;"No error"' in scenario.output
    assert result_of(manager, "a.tgz").version == digest
    assert (scenario.build / "here/a.tgz").exists() and not (scenario.build / "lost").exists()


def test_the_wrapped_file_command_behaves_like_the_original(scenario):
    scenario.write_cmakelists(r"""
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
    lists = scenario.root / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("3.24", "3.24...4.0"))
    scenario.configure()
    wrapped = [line for line in scenario.output.splitlines() if not line.startswith("--")]
    scenario.reset_machine()
    scenario.run_cmake(["-S", scenario.root, "-B", scenario.build], {})
    assert wrapped == [line for line in scenario.output.splitlines() if not line.startswith("--")]
    assert "size=" in scenario.output


def test_configure_succeeds_and_finds_every_missing_dependency(scenario, capsys):
    url, pin = scenario.add_repository(
        "a", **{"CMakeLists.txt": "add_library(a::a INTERFACE IMPORTED GLOBAL)"}
    )
    archive, _ = scenario.add_archive("b")
    scenario.write_cmakelists(f"""
        FetchContent_Declare(a GIT_REPOSITORY {url} GIT_TAG {pin})
        FetchContent_MakeAvailable(a)
        FetchContent_Populate(b URL {archive})
        add_subdirectory(${{b_SOURCE_DIR}} ${{b_BINARY_DIR}})
        enable_language(C)
        add_executable(app app.c)
        target_link_libraries(app a::a)""")
    (scenario.root / "app.c").write_text("int main(void) {}")
    manager = scenario.configure(offline=True)
    assert states(manager) == {"a": "missing", "b": "missing"}
    assert scenario.fetch().key_for_configure != manager.key_for_configure


def test_a_new_pin_and_a_refreshed_branch_reach_an_existing_clone(scenario):
    url, pin = scenario.add_repository("a")
    header = scenario.build / "_deps/a-src/a.h"
    declare = "FetchContent_Declare(a GIT_REPOSITORY {} GIT_TAG {})\nFetchContent_MakeAvailable(a)"
    for version, text in ((pin[:9], "one"), ("v2", "two"), ("main", "two")):
        scenario.write_cmakelists(declare.format(url, version))
        scenario.configure()
        assert header.read_text() == text
    commit(scenario.server.root / "a", {"a.h": "three"})
    manager = scenario.configure()
    assert header.read_text() == "two"
    manager.fetcher.commits.fetch(manager.results[0].dependency, refresh=True)
    scenario.configure()
    assert header.read_text() == "three"


def test_dependencies_that_the_user_supplies_are_not_fetched(scenario):
    url, _ = scenario.add_repository("a")
    (scenario.root / "own").mkdir()
    (scenario.root / "b-config.cmake").write_text("")
    scenario.write_cmakelists(f"""
        set(FETCHCONTENT_SOURCE_DIR_A ${{CMAKE_SOURCE_DIR}}/own)
        FetchContent_Declare(a GIT_REPOSITORY {url})
        FetchContent_Declare(b GIT_REPOSITORY {url} FIND_PACKAGE_ARGS PATHS ${{CMAKE_SOURCE_DIR}})
        FetchContent_MakeAvailable(a b)""")
    assert scenario.configure().results == []
    assert scenario.server.requests == []


def test_the_projects_wrappers_and_the_users_include_still_run(scenario):
    url, _ = scenario.add_repository("a")
    (scenario.root / "mine.cmake").write_text('message(STATUS "mine ran")')
    scenario.write_cmakelists(f"""
        function(FetchContent_Declare)
          _FetchContent_Declare(${{ARGV}} GIT_TAG v1)
        endfunction()
        FetchContent_Declare(a GIT_REPOSITORY {url})
        FetchContent_MakeAvailable(a)""")
    scenario.configure(define={"CMAKE_PROJECT_INCLUDE_BEFORE": str(scenario.root / "mine.cmake")})
    assert (scenario.build / "_deps/a-src/a.h").read_text() == "one"
    assert "mine ran" in scenario.output
    assert "hook.cmake" not in (scenario.build / "CMakeCache.txt").read_text()


def test_the_users_own_build_fetches_a_dependency_that_had_a_placeholder(scenario, tmp_path):
    url, _ = scenario.add_repository("a")
    scenario.write_cmakelists(
        f"FetchContent_Declare(a GIT_REPOSITORY {url} GIT_TAG v1)\nFetchContent_MakeAvailable(a)"
    )
    scenario.build = tmp_path / "theirs"
    scenario.configure(offline=True, build_dir=str(scenario.build))
    scenario.run_cmake(["--build", scenario.build], {})
    assert (scenario.build / "_deps/a-src/a.h").read_text() == "one"


def test_offline_also_blocks_downloads_that_the_hook_cannot_intercept(scenario):
    url, _ = scenario.add_repository("a")
    archive, _ = scenario.add_archive("b")
    (scenario.root / "get.cmake").write_text(f"file(DOWNLOAD {archive} {scenario.root}/got)")
    scenario.write_cmakelists(f"""
        execute_process(COMMAND git clone {url} ${{CMAKE_BINARY_DIR}}/a)
        execute_process(COMMAND ${{CMAKE_COMMAND}} -P ${{CMAKE_SOURCE_DIR}}/get.cmake
            WORKING_DIRECTORY ${{CMAKE_BINARY_DIR}})
        file(DOWNLOAD {archive} {scenario.root}/got HTTPHEADER "Accept: */*")""")
    scenario.configure(offline=True)
    assert scenario.server.requests == []
    scenario.configure()
    assert scenario.server.requests.count("/b.tar.gz") == 2 and (scenario.build / "a/a.h").exists()


def test_a_redirect_does_not_capture_a_longer_url(scenario):
    url, _ = scenario.add_repository("dep")
    other, _ = scenario.add_repository("dep2")
    scenario.write_cmakelists(f"""
        FetchContent_Populate(dep GIT_REPOSITORY {url} GIT_TAG v1)
        execute_process(COMMAND git clone {other} ${{CMAKE_BINARY_DIR}}/two)""")
    scenario.configure()
    assert (scenario.build / "two/dep2.h").exists()
