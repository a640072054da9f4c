"""The Python build system: the extension modules of a package, whichever backend builds them."""

from cindex.buildsystems.detection import Candidate, load_build_system
from cindex.buildsystems.protocol import BuildSystem, NothingToCompile
from cindex.buildsystems.python.package import find_package
from cindex.buildsystems.python.setup_script import setup_commands
from cindex.compdb.flags.invocation import compilers_of
from cindex.context import Context
from cindex.model.commands import BuildCommands


class PythonBuildSystem(BuildSystem):
    name = "python"
    build_files = ("/setup.py", "/setup.cfg", "/pyproject.toml", "/CMakeLists.txt", ".pyx")

    def read_commands(self, context: Context) -> BuildCommands:
        package = find_package(context)
        assert package
        if package.uses_scikit_build or package.uses_meson:
            name = "meson" if package.uses_meson else "cmake"
            backend = Candidate(name, package.cmake_directory)
            return load_build_system(name).read_commands(backend.apply_to(context))
        if not (package.directory / "setup.py").is_file() and not package.declares_extensions:
            raise NothingToCompile(
                "pyproject.toml declares no extension module for setuptools, CMake or Meson.",
                "Save the output of `pip install -v .`, and give it with --from FILE.",
            )
        dependency_manager = self.discover_dependencies(context, list_only=False)
        dependency_manager.report_missing()
        commands = setup_commands(context, dependency_manager, package)
        return BuildCommands(commands, trusted_drivers=compilers_of(commands))
