"""The Meson build system: runs `meson setup`, then has Ninja make only the generated files."""

from functools import partial

from cindex.buildsystems.meson.generation import generate
from cindex.buildsystems.meson.setup import MesonSetup
from cindex.buildsystems.meson.targets import read_meson_graph
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram, NothingToCompile
from cindex.compdb.flags.invocation import compilers_of
from cindex.compdb.io.read import read_database
from cindex.context import Context
from cindex.model.commands import BuildCommands, BuildGraphReader


class MesonBuildSystem(BuildSystem):
    name = "meson"
    programs = (
        ExternalProgram(("meson",), "Meson projects", "apt install meson", is_bundled=True),
    )
    build_files = ("/meson.build", "/meson.options", "/meson_options.txt", ".wrap")

    def read_commands(self, context: Context) -> BuildCommands:
        dependency_manager = self.discover_dependencies(context, list_only=False)
        dependency_manager.report_missing()
        setup = MesonSetup(context, dependency_manager)
        setup.update()
        if not setup.record.has_commands:
            raise NothingToCompile(
                "Meson would compile nothing with these options.",
                "Turn on a part of the project with -D OPTION=VALUE; `meson configure` lists them.",
            )
        commands = read_database(setup.database, context.report)
        generate(context, setup, commands)
        read_graph = partial(read_meson_graph, setup.directory, context.host)
        graph_reader = BuildGraphReader(f"meson {setup.record.finished_ns}", read_graph)
        return BuildCommands(commands, setup.directory, compilers_of(commands), graph_reader)
