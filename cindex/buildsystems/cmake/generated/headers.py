"""Installing an external project's headers without compiling it."""

import os
import re
from pathlib import Path

from cindex.buildsystems.cmake.build_directory import read_cache
from cindex.buildsystems.cmake.generated.copies import copy_from_sources, remove_copies
from cindex.buildsystems.cmake.generated.external import External
from cindex.buildsystems.cmake.generated.graph import shell_words
from cindex.buildsystems.cmake.generated.jobs import Jobs, StepFailed

_INSTALL = re.compile(
    r'^\s*file\(INSTALL DESTINATION "([^"]*)" TYPE (FILE|DIRECTORY) (.*?)\)$', re.M | re.S
)
_SUBDIRECTORY = re.compile(r'^\s*include\("([^"]*/cmake_install\.cmake)"\)$', re.MULTILINE)
# With these installed and the libraries absent, a find_package() would fail instead of pass by.
_DESCRIBES_LIBRARIES = re.compile(r"/(cmake|pkgconfig|man|doc)(/|$)", re.IGNORECASE)
_MOVES_FILES = {
    *("cp", "install", "ln", "mkdir", "mv", "rm", "rsync", "tar", "touch"),
    *("cd", "echo", "true"),
}


def install_headers(
    jobs: Jobs,
    external: External,
    directories: list[str],
    wanted: list[str],
    recipe: list[str] | None,
) -> None:
    """`directories` are the include directories that it should fill, and `wanted` the names looked for."""
    earlier, failure = remove_copies(jobs, external), None
    if recipe is not None:
        for directory in directories[:1]:
            os.makedirs(directory, exist_ok=True)
            jobs.shell(external.name, recipe, external.source, CINDEX_INCLUDE=directory)
        return
    try:
        if _install_by_its_own_steps(jobs, external):
            return
    except StepFailed as error:  # It may have wanted another's libraries. Copies can still do.
        failure = error
    system = jobs.configuration.system_directories
    # A portability header of its own must not hide the system's <stdint.h>.
    safe = [
        name
        for name in wanted
        if re.split("[./]", name)[0].lower() in external.name.lower()
        or not any(Path(directory, name).exists() for directory in system)
    ]
    if not copy_from_sources(jobs, external, directories, [*safe, *earlier]) and failure:
        raise failure


def files_in(directories: list[str]) -> list[str]:
    walks = (step for directory in directories for step in os.walk(directory))
    return [f"{directory}/{name}" for directory, _, names in walks for name in names]


def _install_by_its_own_steps(jobs: Jobs, external: External) -> bool:
    jobs.shell(external.name, external.unstamped("configure"))
    builds_nothing = _only_moves_files(external, "build")
    if builds_nothing:
        jobs.shell(external.name, external.unstamped("build"))
    if _only_moves_files(external, "install"):
        try:
            jobs.shell(external.name, external.unstamped("install"))
        except StepFailed:  # Most likely at a library, which was not built.
            return False
        return builds_nothing or not external.does_nothing("install")
    if Path(external.binary, "cmake_install.cmake").is_file():
        _install_by_cmake(jobs, external)
        return True
    return False


def _only_moves_files(external: External, step: str) -> bool:
    logged = re.findall(r'^set\(command "(.*)"\)$', external.script(step), re.MULTILINE)
    commands = [line.split(";") for line in logged if not line.endswith("-impl.cmake")]
    if not logged:
        lines = (part for line in external.steps[step].commands for part in line.split(" && "))
        commands = list(map(shell_words, lines))
    return all(
        words[1:2] == ["-E"] and words[2:3] not in (["env"], ["chdir"])
        if os.path.basename(words[0]).startswith("cmake")
        else os.path.basename(words[0]) in _MOVES_FILES
        for words in commands
        if words
    )


def _install_by_cmake(jobs: Jobs, external: External) -> None:
    """Run only the statements of its install scripts that copy plain files."""
    prefix = read_cache(Path(external.binary)).get("CMAKE_INSTALL_PREFIX", "")
    statements = []
    scripts = [Path(external.binary, "cmake_install.cmake")]
    for script in scripts:
        text = os.fsdecode(script.read_bytes())
        scripts += filter(
            Path.is_file, map(Path, map(external.host.to_local, _SUBDIRECTORY.findall(text)))
        )
        for spelled, kind, rest in _INSTALL.findall(text):
            destination = os.path.normpath(spelled.replace("${CMAKE_INSTALL_PREFIX}", prefix))
            is_wanted = not _DESCRIBES_LIBRARIES.search(destination.removeprefix(prefix))
            if is_wanted and jobs.is_in_project(external.host.to_local(destination)):
                statements.append(
                    f'file(INSTALL DESTINATION "{spelled}" TYPE {kind} OPTIONAL {rest})'
                )
    ours = jobs.configuration.state / f"install-{external.name}.cmake"
    ours.write_bytes(os.fsencode("\n".join(statements) + "\n"))
    cmake = jobs.configuration.cmake
    jobs.run(
        external.name, [cmake, f"-DCMAKE_INSTALL_PREFIX={prefix}", "-P", str(ours)], DESTDIR=""
    )
