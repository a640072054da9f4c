"""Gets the commands of setuptools by running setup.py in the copy of the checkout."""

import json
import os
import re
from pathlib import Path

import msgspec

from cindex.base.files import write_if_changed
from cindex.base.report import last_line
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot
from cindex.base.state_files import parse_json, read_cache_file, write_cache_file
from cindex.buildsystems.copied_commands import commands_for_checkout
from cindex.buildsystems.failure_advice import failure_of
from cindex.buildsystems.protocol import BuildSystemUnusable, NothingToCompile
from cindex.buildsystems.python import record_setup
from cindex.buildsystems.python.package import PythonPackage, imported_wheels, provide_requirements
from cindex.buildsystems.source_copy import SourceCopy
from cindex.buildsystems.wheels.interpreters import locate_modules
from cindex.context import Context
from cindex.deps import DependencyManager, redact
from cindex.model.commands import RawCommand
from cindex.scan.directives import read_source
from cindex.scan.source_files import project_files
from cindex.toolchain import cuda_choices
from cindex.toolchain.cuda import find_toolkit
from cindex.toolchain.python import locate_python

_TIMEOUT_SECONDS = 1800
_ENVIRONMENT_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "CUDA_HOME", "PYTHONPATH")
_ADVICE = [(r"CUDA_HOME", "Install a CUDA toolkit (no GPU is needed), or set CUDA_HOME to one.")]


class _SetupRecord(msgspec.Struct):
    settings_fingerprint: str
    inputs: FileSnapshot
    wheel_stamps: dict[str, str | None]
    """The stamp of the module file of each wheel that supplies flags, by its path on the host."""
    commands: list[RawCommand]


def setup_commands(
    context: Context, dependency_manager: DependencyManager, package: PythonPackage
) -> list[RawCommand]:
    """Runs setup.py only if a file that it read, or the list of sources, has changed."""
    host, copy = context.host, SourceCopy(context, "python")
    script = read_source(package.directory / "setup.py")
    names = {*_ENVIRONMENT_VARIABLES, *re.findall(r"""["']([A-Z][A-Z0-9_]+)["']""", script)}
    settings_fingerprint = fingerprint(
        [package, context.settings.define, host.identity],
        [locate_python(host, context.settings.python), list(project_files(copy.root))],
        {name: host.environment.get(name) for name in names - {"PATH", "PWD"}},
    )
    record_file = context.workspace.configuration_state / "setup-commands"
    record = read_cache_file(record_file, _SetupRecord)
    if (
        not record
        or record.settings_fingerprint != settings_fingerprint
        or first_changed(record.inputs)
        or any(host.file_stamp(path) != stamp for path, stamp in record.wheel_stamps.items())
        or not all(os.path.exists(command.file) for command in record.commands)
    ):
        host.require_reachable()
        python = provide_requirements(context, dependency_manager, package)
        record = _run_setup(context, copy, package, python, settings_fingerprint)
    elif copy.path.exists():
        copy.update_mirror()
    write_cache_file(record_file, record)
    if not record.commands:
        raise NothingToCompile(
            "setup.py compiles no extension module.",
            "If an environment variable turns the extensions on, set it with -D NAME=VALUE.",
        )
    return record.commands


def _run_setup(
    context: Context,
    copy: SourceCopy,
    package: PythonPackage,
    python: str,
    settings_fingerprint: str,
) -> _SetupRecord:
    host, log = context.host, context.workspace.logs / "setup.log"
    context.report.say("Running setup.py on a copy of the checkout, without compiling")
    copy.reset()
    recorder = copy.records / "record_setup.py"
    write_if_changed(recorder, Path(record_setup.__file__).read_bytes())
    wheels = imported_wheels(context, package)
    module_files = locate_modules(host, python, [wheel.module for wheel in wheels]).module_files
    preparation = [
        line for each in wheels if each.module in module_files for line in each.before_setup
    ]
    variables = _cuda_variables(context, python) if preparation else {}
    result = host.run(
        [python, str(recorder), str(copy.path), "\n".join(preparation), json.dumps(variables)],
        cwd=str(copy.path_of(package.directory)),
        environment={
            "PWD": str(copy.path_of(package.directory)),
            "PYTHONDONTWRITEBYTECODE": "1",
            "SETUPTOOLS_SCM_PRETEND_VERSION": package.version
            or "0.0.0",  # A clone may have no tags.
            **context.settings.define,
        },
        timeout=_TIMEOUT_SECONDS,
    )
    output = redact(re.sub(r"\ncindex: (?:command|input) .*\n", "", result.output))
    write_if_changed(log, os.fsencode(output))
    commands = [
        parse_json(each, RawCommand) for each in _marked(result.output, record_setup.COMMAND_MARKER)
    ]
    if not result.ok and not commands:
        next_step = "Correct the error, or name the project's Python with --python PATH."
        failure = failure_of("setup.py", output, log, next_step, _ADVICE)
        raise BuildSystemUnusable(failure.cause, failure.next_step)
    if not result.ok:
        context.report.warn(f"some sources may be missing: {last_line(output)} (see {log})")
    opened = map(json.loads, _marked(result.output, record_setup.INPUT_MARKER))
    inputs = {*opened} & {*copy.copied_files}
    if stopped := _marked(result.output, record_setup.STOP_MARKER):
        message = f"setup.py runs {json.loads(stopped[0])}, and cindex stopped it there."
        next_step = "Name the directory of that build's top file with -S DIR."
        if not commands:
            raise NothingToCompile(message, next_step)
        context.report.warn(f"{message} {next_step}")
    return _SetupRecord(
        settings_fingerprint if result.ok else "",  # The cause may be outside the checkout.
        take_snapshot(f"{copy.root}/{name}" for name in inputs),
        {path: host.file_stamp(path) for path in module_files.values()},
        commands_for_checkout(context, copy, commands),
    )


def _marked(output: str, marker: str) -> list[str]:
    return re.findall(rf"^{marker}(.*)", output, re.MULTILINE)


def _cuda_variables(context: Context, python: str) -> dict[str, str]:
    """The variables for a wheel's `beforeSetup` code. They are empty without a toolkit."""
    host = context.host
    if not (toolkit := find_toolkit(host, python)):
        return {"cuda_home": "", "cuda_capability": ""}
    accepted = cuda_choices.accepted_architectures(host, toolkit)
    major, minor = divmod(cuda_choices.choose_architecture(host, accepted), 10)
    return {
        "cuda_home": toolkit.nvcc.removesuffix("/bin/nvcc"),
        "cuda_capability": f"{major}.{minor}",
    }
