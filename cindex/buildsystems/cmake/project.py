"""A CMake checkout, as the pipeline sees it."""

from dataclasses import replace
from functools import cached_property

from cindex.buildsystems.cmake.build_directory import BuildDirectory, without_cache_types
from cindex.buildsystems.cmake.configure import CMakeConfiguration
from cindex.buildsystems.cmake.generated import generate
from cindex.buildsystems.cmake.profiles import choose_profile
from cindex.compdb.io.read import read_database
from cindex.compdb.paths.globs import exclusion_filter
from cindex.context import Context
from cindex.deps import DependencyManager
from cindex.model.commands import BuildCommands, RawCommand


class CMakeProject:
    def __init__(self, context: Context, look_only: bool = False) -> None:
        self._context = context
        self._profile = profile = choose_profile(context)
        unneeded = []
        if profile:
            given = BuildDirectory.of(context).kept_options() | without_cache_types(
                context.settings.define
            )
            unneeded = profile.unneeded_given(given)
        self.dependency_manager = DependencyManager(
            context, profile.mirrors if profile else {}, unneeded, look_only
        )
        self._configuration = CMakeConfiguration(context, profile, self.dependency_manager)

    def check_requirements(self) -> None:
        """A configure does this by itself. One that is skipped does not."""
        _ = self._configuration.tools.equipped_python

    def configure(self) -> None:
        self._configuration.update()

    def generate(self) -> None:
        recipes = self._profile.headers if self._profile else {}
        generate(
            self._context, self._configuration, self.dependency_manager, self._commands, recipes
        )

    def build(self) -> BuildCommands:
        return BuildCommands(
            self._commands, self._configuration.directory.path, self._configuration.compilers
        )

    @cached_property
    def _commands(self) -> list[RawCommand]:
        database = self._configuration.database
        commands = read_database(database, self._context.report) if database.stat().st_size else []
        for glob, flags in self._profile.flags.items() if self._profile else ():
            matches = exclusion_filter(self._context.workspace.root, [glob])
            commands = [
                replace(each, arguments=(*each.arguments, *flags))
                if matches(self._context.host.to_local(each.file))
                else each
                for each in commands
            ]
        return commands
