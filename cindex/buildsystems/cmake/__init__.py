"""CMake projects: configured, and given their generated files, without being built."""

from cindex.commands import Build
from cindex.compdb.read import read_database
from cindex.context import Context
from cindex.errors import CindexError
from cindex.toolchain.cuda import find_toolkit
from cindex.toolchain.programs import find_program


def read_cmake(context: Context) -> Build:
    root, host = context.workspace.root, context.host
    folder = context.workspace.state / "build"
    arguments = [find_program(host, "cmake"), "-S", str(root), "-B", str(folder), "-GNinja"]
    arguments += [f"-DCMAKE_MAKE_PROGRAM={find_program(host, 'ninja')}"]
    arguments += ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    arguments += [f"-D{key}={value}" for key, value in context.settings.define.items()]
    toolkit = find_toolkit(host)
    log = context.workspace.logs / "configure.log"
    finished = host.run(
        arguments, environment={"CUDACXX": toolkit.nvcc} if toolkit else {}, log=log
    )
    if not finished.ok:
        raise CindexError(finished.output[-2000:], f"The full log is {log}")
    commands = read_database(folder / "compile_commands.json", context.report)
    return Build(commands, folder, frozenset(command.arguments[0] for command in commands))
