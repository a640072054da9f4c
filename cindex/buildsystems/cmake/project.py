"""The CMake build system: fetch the dependencies, configure, and generate files."""

from dataclasses import replace
from functools import cached_property, partial

from cindex.base.errors import CindexError
from cindex.buildsystems.cmake.build_directory import BuildDirectory, without_cache_types
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.buildsystems.cmake.generated import generate
from cindex.buildsystems.cmake.preset_choice import candidate_presets
from cindex.buildsystems.cmake.profiles import Profile, choose_profile
from cindex.buildsystems.cmake.targets import read_cmake_graph
from cindex.buildsystems.cmake.tools import configure_toolkit
from cindex.buildsystems.protocol import BuildSystem, ExternalProgram
from cindex.compdb.io.read import read_database
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands, BuildGraphReader, RawCommand
from cindex.toolchain.python import locate_python


class CMakeBuildSystem(BuildSystem):
    name = "cmake"
    programs = (
        ExternalProgram(("cmake",), "CMake projects", "apt install cmake", is_bundled=True),
        ExternalProgram(("ninja",), "CMake projects", "apt install ninja-build", is_bundled=True),
    )
    build_files = ("/CMakeLists.txt", ".cmake")

    def read_commands(self, context: Context) -> BuildCommands:
        project = CMakeProject(context)
        project.dependency_manager.fetch()
        try:
            project.configuration.update()
            project.generate()
        except CindexError:
            project.dependency_manager.report_missing()  # The likeliest cause of the failure.
            raise
        project.dependency_manager.report_missing()
        return project.read_commands()

    def discover_dependencies(self, context: Context, list_only: bool) -> DependencyManager:
        """Only running CMake reveals the downloads and clones that a project declares."""
        project = CMakeProject(context, list_only)
        project.dependency_manager.fetch()
        try:
            # Python packages are dependencies too, and update() skips them unless it runs CMake.
            project.configuration.tools.provide_requirements()
            project.configuration.update()
        except CindexError as error:
            context.report.warn(f"There may be more dependencies than were found. {error}")
        return project.dependency_manager


class CMakeProject:
    """The state that the stages share during one run on a CMake checkout."""

    def __init__(self, context: Context, list_only: bool = False) -> None:
        self._context = context
        self._profile = profile = choose_profile(context)  # The settings for a known project.
        unneeded = _unneeded_dependencies(context, profile) if profile else []
        mirrors = profile.mirrors if profile else {}
        self.dependency_manager = DependencyManager(context, mirrors, unneeded, list_only)
        self.configuration = CMakeConfiguration(context, profile, self.dependency_manager)

    def generate(self) -> None:
        header_install_commands = self._profile.headers if self._profile else {}
        generate(self._context, self.configuration, self._commands, header_install_commands)

    def read_commands(self) -> BuildCommands:
        """Return the commands of the configured build. Nothing is compiled."""
        record, directory = self.configuration.record, self.configuration.directory.path
        read_graph = partial(read_cmake_graph, directory, self._context.host.to_local)
        graph_reader = BuildGraphReader(f"cmake {record.started_ns}", read_graph)
        return BuildCommands(self._commands, directory, frozenset(record.compilers), graph_reader)

    @cached_property
    def _commands(self) -> list[RawCommand]:
        """The commands in CMake's compilation database, plus the flags that the profile adds."""
        database = self.configuration.database
        commands = read_database(database, self._context.report) if database.stat().st_size else []
        flags_by_glob = self._profile.flags if self._profile else {}
        for glob, flags in flags_by_glob.items():
            matches = source_glob_filter(self._context.workspace.root, [glob])
            for position, command in enumerate(commands):
                if matches(self._context.host.to_local(command.file)):
                    commands[position] = replace(command, arguments=(*command.arguments, *flags))
        return commands


def _unneeded_dependencies(context: Context, profile: Profile) -> list[str]:
    """Globs for the dependencies that neither the user's variables nor the preset's turn on."""
    variables = BuildDirectory.of(context).existing_cache()
    variables |= without_cache_types(context.settings.define)
    if profile.presets and profile.needed_with:
        toolkit = None
        if profile.cuda_switch in profile.needed_with:
            toolkit = configure_toolkit(
                context, locate_python(context.host, context.settings.python)
            )
        variables = candidate_presets(context, profile, toolkit, variables)[0].variables | variables
    return profile.unneeded_dependencies(variables)
