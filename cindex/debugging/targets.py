"""A CMake project's executables: listing them, and building one for debugging."""

import difflib
import json
import os
from pathlib import Path
from typing import NamedTuple

from cindex.base.errors import CindexError
from cindex.base.files import decode_text
from cindex.base.snapshots import fingerprint
from cindex.base.state_files import read_record, write_record
from cindex.buildsystems.cmake.build_directory import BuildDirectory
from cindex.buildsystems.cmake.inputs import read_file_api_reply
from cindex.context import Context
from cindex.debugging.cmake_setup import DebugSetup
from cindex.debugging.session import attend, output_directory
from cindex.deps import redact


class Executable(NamedTuple):
    name: str
    artifact: str
    """From the build directory, or absolute."""
    has_cuda: bool


def executables(directory: Path) -> list[Executable]:
    """Those of a configured directory, nearest the root first."""
    configurations = read_file_api_reply(directory, "codemodel-v2").get("configurations") or [{}]
    chosen = max(configurations, key=lambda each: each.get("name") == "Debug")
    found = []
    for listed in chosen.get("targets", []):
        reply = directory / ".cmake/api/v1/reply" / listed["jsonFile"]
        target = json.loads(decode_text(reply.read_bytes()))
        if target["type"] == "EXECUTABLE":
            languages = {group["language"] for group in target.get("compileGroups", [])}
            program = Executable(
                target["name"], target["artifacts"][0]["path"], "CUDA" in languages
            )
            found.append((len(Path(target["paths"]["source"]).parts), program))
    return [program for _, program in sorted(found)]


def pick(known: list[Executable], name: str) -> Executable:
    if found := next((each for each in known if each.name == name), None):
        return found
    names = [each.name for each in known]
    some = ", ".join(difflib.get_close_matches(name, names, 10) or names[:10])
    raise CindexError(
        f"The project has no executable named {name}.",
        f"Name one of its own, such as {some}." if some else "It has none with these options.",
    )


def program_of(context: Context, name: str) -> Path:
    """A link to the executable, whose real place is known only after a Debug configure."""
    return output_directory(context) / "targets.d" / name


def build_target(context: Context, setup: DebugSetup, name: str) -> Executable:
    """In a directory of its own: the one that `cindex build` configures is not fit to compile in."""
    host, directory = (
        context.host,
        BuildDirectory(output_directory(context) / "cmake.d", is_ours=True),
    )
    environment = {**setup.environment, **setup.dependency_manager.cmake_setup().environment}
    _configure(context, setup, directory, environment)
    target = pick(executables(directory.path), name)
    jobs = str(context.settings.jobs or os.cpu_count())
    build = ["--build", str(directory.path), "--config", "Debug", "--target", name, "-j", jobs]
    if attend(context, [setup.cmake, *build], environment):
        raise CindexError(f"{name} does not build.", "Correct the errors above.")
    link = program_of(context, name)
    real = os.path.relpath(directory.path / host.to_local(target.artifact), link.parent)
    for command in (["mkdir", "-p", str(link.parent)], ["ln", "-sfn", real, str(link)]):
        host.run(command)
    return target


def _configure(
    context: Context, setup: DebugSetup, directory: BuildDirectory, environment: dict[str, str]
) -> None:
    """Only when the options change: the build notices an edited CMakeLists.txt by itself."""
    command = [setup.cmake, "-S", str(context.workspace.root), "-B", str(directory.path)]
    command += [f"--preset={setup.preset}"] if setup.preset else ["-G", setup.generator]
    command += [f"-D{name}={value}" for name, value in setup.variables.items()]
    record, key = directory.path / "cindex-options", fingerprint(command, setup.environment)
    cache = str(directory.cache_file)  # Over SSH it may lie only on the far side.
    if read_record(record).get("key") == key and context.host.stamp(cache):
        return
    context.report.say(f"Configuring a Debug build in {directory.path}")
    directory.prepare()
    context.host.run(["rm", "-f", cache])
    finished = context.host.run(command, environment=environment)
    if not finished.ok:
        context.report.say(redact(finished.output))
        raise CindexError("The Debug build does not configure.", "Correct the errors above.")
    write_record(record, {"key": key})
