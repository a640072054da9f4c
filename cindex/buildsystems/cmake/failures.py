"""Extracts CMake's errors from a failed configure, and suggests a fix for known causes."""

import re
from pathlib import Path

from cindex.base.errors import CindexError

UNUSABLE_ARCHITECTURE = (
    r"Unsupported gpu architecture|no (?:NVIDIA )?GPU was detected|CUDA_ARCHITECTURES is empty"
)
CMAKE_TOO_OLD = r"CMake (\d+(?:\.\d+)*) or higher is required"
CMAKE_TOO_NEW = r"may not be set to OLD behavior"
OPTIONAL_COMPONENT_FAILS = (
    r"(?i)(?:CMake Error at|Call Stack \(most recent call first\):) "
    r"((?:\S+/)?(?:tests?|testing|docs?|examples?|bench(?:marks?)?))/\S*CMakeLists\.txt"
    r"|(?:NOT find |provided by \")(GTest|Catch2|doctest|benchmark|Doxygen|Sphinx|CMocka)\b"
)

_MAX_ERRORS_SHOWN = 3
_MAX_LINES_PER_ERROR = 30
_CMAKE_ERROR = re.compile(r"^CMake Error.*\n(?:(?: .*|Call Stack.*|)\n)*", re.MULTILINE)

# Pairs of an error pattern and its advice. The first match wins, and `\1` is its first group.
_ADVICE = [
    (
        r"Could not find (?:the )?compiler \w+ in (?:the )?environment variable (\w+)",
        r"Correct the environment variable \1, or unset it.",
    ),
    (
        r"No CMAKE_CUDA_COMPILER could be found|Failed to find nvcc|Could not find .?nvcc"
        r"|Could NOT find CUDA(?:Toolkit)?\b|Specify CUDA_TOOLKIT_ROOT_DIR"
        r"|Failed to detect a default CUDA architecture",
        "This project needs a CUDA toolkit and g++ (but no GPU), and no working toolkit was found. "
        "Install it from NVIDIA, your distribution or conda-forge, or set CUDA_HOME to it.",
    ),
    (
        r"unsupported (?:GNU|clang) version",
        "This nvcc rejects the host compiler. Set CUDAHOSTCXX to an older g++.",
    ),
    (
        UNUSABLE_ARCHITECTURE,
        "Pass an architecture from `nvcc --list-gpu-arch`, as in -D CMAKE_CUDA_ARCHITECTURES=80.",
    ),
    (
        r"No CMAKE_(?:C|CXX)_COMPILER could be found",
        "Install a C and C++ compiler (build-essential on Debian), or name one in CC and CXX.",
    ),
    (
        r"The (CMAKE_\w+_COMPILER): .* is not a full path",
        r"Install that compiler, or name another with -D \1=PATH.",
    ),
    (CMAKE_TOO_OLD, r"Put CMake \1 or later on PATH; `pipx install cmake` gives the latest."),
    (
        CMAKE_TOO_NEW,
        "This project is too old for CMake 4. Put CMake 3 on PATH: `pipx install 'cmake<4'`.",
    ),
    (
        r"is different than the directory|does not match the source|Does not match the generator",
        "That build directory was made for another checkout or generator. Name another with -B.",
    ),
    (
        r"No such [a-z ]*preset|Could not read presets|Could not use (?:disabled|hidden) preset",
        "Give --preset a name from `cmake --list-presets`, or clear the option with --reset.",
    ),
    (
        r"No module named '?(\w+(?:\.\w+)*)",
        r"Install the Python module \1, or name an interpreter that has it with --python.",
    ),
    (
        r"Could NOT find Python",
        "Name a Python that has its development files (python3-dev on Debian) with --python.",
    ),
    (
        r"(?i)NCCL_INCLUDE_DIR-NOTFOUND|(?:needs?|not find) (?:cudnn|nccl)",
        "Install cuDNN and NCCL beside the CUDA toolkit, or set CUDNN_ROOT and NCCL_ROOT.",
    ),
    (
        r"(?:Could NOT find |package configuration file provided by \")([\w.+-]+)",
        r"Install the development package of \1, or add its directory to -D CMAKE_PREFIX_PATH=DIR.",
    ),
    (
        r"(?i)could(?:n't| not) resolve host|failed to clone|download(?:ing)? (?:\S+ )?failed"
        r"|No download info given|does not contain a CMakeLists.txt",
        "A dependency seems to be missing. `cindex deps list` shows which, and --mirror DIR "
        "supplies it from a directory of clones.",
    ),
    (
        r'given source "([^"]+)" which is not an existing directory',
        r"The checkout lacks \1. Fetch it, or turn that part off with -D KEY=VALUE.",
    ),
]


class ConfigureError(CindexError):
    """CMake failed. The message quotes its first errors, or else the end of its output."""

    def __init__(self, output: str, log: Path) -> None:
        errors = [error.rstrip() for error in _CMAKE_ERROR.findall(output + "\n")]
        errors = errors or ["\n".join(output.strip().splitlines()[-_MAX_LINES_PER_ERROR:])]
        self._unwrapped_errors = " ".join(" ".join(errors).split())
        self.scripts: list[str] = re.findall(r"(\S+):\d+ \(\w+\)", self._unwrapped_errors)
        """The files of the errors and their call stacks, from the source directory or absolute."""
        shown = "\n\n".join(map(_shorten, errors[:_MAX_ERRORS_SHOWN]))
        if len(errors) > _MAX_ERRORS_SHOWN:
            shown += f"\n... and {len(errors) - _MAX_ERRORS_SHOWN} more"
        super().__init__(
            f"CMake could not configure the project:\n\n{shown}\n\nThe full log is {log}",
            self._find_advice(output),
        )

    def search(self, pattern: str) -> re.Match[str] | None:
        """Search CMake's errors, ignoring the line breaks with which CMake wraps them."""
        return re.search(pattern, self._unwrapped_errors)

    def _find_advice(self, output: str) -> str:
        # Outside CMake's errors, only Python's import errors are used. Other lines there, such as
        # "Could NOT find", may be about optional packages.
        import_errors = " ".join(re.findall(r"No module named .*", output))
        for text in (self._unwrapped_errors, import_errors):
            for pattern, advice in _ADVICE:
                if match := re.search(pattern, text):
                    return match.expand(advice)
        return "Correct the error, or change an option with -D KEY=VALUE, and build again."


def _shorten(error: str) -> str:
    lines = [line for line in error.splitlines() if line.strip()]
    if len(lines) > _MAX_LINES_PER_ERROR:
        lines[_MAX_LINES_PER_ERROR // 2 : -_MAX_LINES_PER_ERROR // 2] = ["  ..."]
    return "\n".join(lines)
