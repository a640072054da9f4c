"""The Autotools build system: configures a copy of the checkout, and reads its Makefile."""

from pathlib import Path

import msgspec

from cindex.base.errors import CindexError
from cindex.base.snapshots import FileSnapshot, first_changed, take_snapshot
from cindex.base.state_files import read_cache_file, write_cache_file
from cindex.buildsystems.failure_advice import failure_of
from cindex.buildsystems.make.configure_script import (
    CONFIGURE_INPUTS,
    run_configure,
    run_logged,
    update_configured_copy,
)
from cindex.buildsystems.make.makefile import Makefile
from cindex.buildsystems.make.project import MAKE, commands_in_copy
from cindex.buildsystems.make.runner import MakeRunner
from cindex.buildsystems.protocol import (
    BuildSystem,
    BuildSystemUnusable,
    ExternalProgram,
    source_directory,
)
from cindex.buildsystems.source_copy import SourceCopy
from cindex.context import Context
from cindex.model.commands import BuildCommands
from cindex.scan.source_files import query_git

_INSTALL_HINT = "apt install autoconf automake libtool pkg-config"
_AUTORECONF_INPUTS = ("/configure.ac", "/configure.in", ".am", ".m4")
_NEEDS_AUTORECONF = ("cannot find input file", "auxiliary files", "cannot find install-sh")
_AUTORECONF_ADVICE = [
    (r"undefined macro: (?:AC_PROG_LIBTOOL|LT_INIT)|'LIBTOOL' is undefined", "Install libtool."),
    (r"undefined macro: (AX_\w+)", r"Install autoconf-archive, which defines \1."),
    (r"undefined macro: (gl_\w+)", "Run the project's ./bootstrap, which imports gnulib."),
    (
        r"undefined macro: (?:PKG_|AC_MSG_|AC_DEFINE|AS_IF)",
        "Install pkg-config and autoconf-archive.",
    ),
    (r"undefined macro: (\w+)", r"Install the development package whose .m4 file defines \1."),
    (r"autopoint", "Install autopoint, which is part of gettext."),
]


class _FirstSeen(msgspec.Struct):
    """autoreconf's inputs and its output, as they were when cindex first saw that output."""

    configure: FileSnapshot
    inputs: FileSnapshot


class AutotoolsBuildSystem(BuildSystem):
    name = "autotools"
    programs = (MAKE, ExternalProgram(("autoreconf",), "Autotools projects", _INSTALL_HINT))
    build_files = CONFIGURE_INPUTS

    def read_commands(self, context: Context) -> BuildCommands:
        self.discover_dependencies(context, list_only=False).report_missing()
        if users_directory := _configured_build_directory(context):
            makefile = Makefile.with_default_goal(MakeRunner(context, users_directory, {}))
            return makefile.with_graph(makefile.checked_commands())
        copy = SourceCopy(context, self.name)
        update_configured_copy(context, copy, lambda: _configure(context, copy))
        return commands_in_copy(context, copy, {})  # configure has stored the variables.


def _configured_build_directory(context: Context) -> Path | None:
    if not context.settings.build_dir:
        return None
    directory = Path(context.settings.build_dir).resolve()
    if (directory / "config.status").is_file():
        return directory
    context.report.warn(f"-B is ignored, because configure has not been run in {directory}")
    return None


def _configure(context: Context, copy: SourceCopy) -> None:
    has_script = (source_directory(context) / "configure").is_file()
    if has_script and not (_is_script_outdated(context, copy) and context.host.which("autoreconf")):
        try:
            return run_configure(context, copy, is_autoconf=True)
        except CindexError as error:
            if not any(text in error.cause for text in _NEEDS_AUTORECONF):
                raise
    _run_autoreconf(context, copy)
    return run_configure(context, copy, is_autoconf=True)


def _is_script_outdated(context: Context, copy: SourceCopy) -> bool:
    """Whether the user has edited an input of `configure`. A clone has arbitrary times."""
    edited = query_git(copy.root, "diff", "-z", "--name-only", "--relative", "HEAD", "--") or []
    record_file = context.workspace.configuration_state / "autotools"
    record = read_cache_file(record_file, _FirstSeen)
    if not record or first_changed(record.configure):
        inputs = (f"{copy.root}/{name}" for name in copy.copied_files)
        record = _FirstSeen(
            take_snapshot([str(source_directory(context) / "configure")]),
            take_snapshot(path for path in inputs if path.endswith(_AUTORECONF_INPUTS)),
        )
        write_cache_file(record_file, record)
    is_edited = any(f"/{name}".endswith(_AUTORECONF_INPUTS) for name in edited)
    return is_edited or bool(first_changed(record.inputs))


def _run_autoreconf(context: Context, copy: SourceCopy) -> None:
    if not context.host.which("autoreconf"):
        raise BuildSystemUnusable(
            f"The project has no usable configure script, and there is no autoreconf "
            f"{context.host.location_phrase} to make one.",
            f"Install Autotools: {_INSTALL_HINT}",
        )
    context.report.say("Running autoreconf on a copy of the checkout")
    directory = copy.path_of(source_directory(context))
    log = context.workspace.logs / "autoreconf.log"
    # Generating documentation is the only use of gtkdocize.
    result = run_logged(context, ["autoreconf", "-fi"], directory, log, GTKDOCIZE="true")
    if result.ok:
        return
    # The project's own script comes second, because some of these scripts download files.
    if (script := directory / "autogen.sh").is_file():
        script.chmod(0o755)
        own_log = log.with_stem("autogen")
        run = run_logged(context, ["sh", "-c", "./autogen.sh"], directory, own_log, NOCONFIGURE="1")
        if run.ok and (directory / "configure").is_file():
            return
    next_step = (
        "Install what it asks for, or run the project's own bootstrap script, and build again."
    )
    raise failure_of("autoreconf", result.output, log, next_step, _AUTORECONF_ADVICE)
