"""Turning a failed configure into CMake's own words, and the fix where the cause is known."""

import re
from pathlib import Path

from cindex.base.errors import CindexError

UNUSABLE_ARCHITECTURE = (
    r"Unsupported gpu architecture|no (?:NVIDIA )?GPU was detected|CUDA_ARCHITECTURES is empty"
)
CMAKE_TOO_OLD = r"CMake (\d+(?:\.\d+)*) or higher is required"

_MOST_ERRORS = 3
_MOST_LINES = 30
_ERROR = re.compile(r"^CMake Error.*\n(?:(?: .*|Call Stack.*|)\n)*", re.MULTILINE)

# The first pattern that matches wins. `\1` stands for its group.
_FIXES = [
    (
        r"Could not find (?:the )?compiler \w+ in (?:the )?environment variable (\w+)",
        r"Correct the environment variable \1, or unset it.",
    ),
    (
        r"No CMAKE_CUDA_COMPILER could be found|Failed to find nvcc|Could not find .?nvcc"
        r"|Could NOT find CUDA(?:Toolkit)?\b|Specify CUDA_TOOLKIT_ROOT_DIR"
        r"|Failed to detect a default CUDA architecture",
        "This project needs a CUDA toolkit and g++ (but no GPU), and none that works was found. "
        "Install one from NVIDIA, your distribution or conda-forge, or set CUDA_HOME to it.",
    ),
    (
        r"unsupported (?:GNU|clang) version",
        "This nvcc rejects the host compiler. Set CUDAHOSTCXX to an older g++.",
    ),
    (
        UNUSABLE_ARCHITECTURE,
        "Pick one from `nvcc --list-gpu-arch`, and pass it as -D CMAKE_CUDA_ARCHITECTURES=80.",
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
        r"may not be set to OLD behavior",
        "This project is too old for CMake 4. Put CMake 3 on PATH: `pipx install 'cmake<4'`.",
    ),
    (
        r"is different than the directory|does not match the source|Does not match the generator",
        "That build directory was made for another checkout or generator. Name another with -B.",
    ),
    (
        r"No such [a-z ]*preset|Could not read presets|Could not use (?:disabled|hidden) preset",
        "Give --preset one that `cmake --list-presets` shows, or forget it with --reset.",
    ),
    (
        r"No module named '?(\w+)",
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
]


class ConfigureError(CindexError):
    def __init__(self, output: str, log: Path) -> None:
        errors = [error.rstrip() for error in _ERROR.findall(output + "\n")]
        shown = errors[:_MOST_ERRORS] or ["\n".join(output.strip().splitlines()[-_MOST_LINES:])]
        self.errors = "\n\n".join(map(_shortened, shown))
        self._output = output
        # Earlier output may tell of optional packages, and so counts only for a script's failure.
        self._unwrapped = " ".join(" ".join(errors or shown).split())
        more = f"\n... and {len(errors) - len(shown)} more" if len(errors) > len(shown) else ""
        super().__init__(
            f"CMake could not configure the project:\n\n{self.errors}{more}\n\n"
            f"The full log is {log}",
            self._fix(),
        )

    def match(self, pattern: str) -> re.Match[str] | None:
        return re.search(pattern, self._unwrapped)

    def _fix(self) -> str:
        imports = " ".join(re.findall(r"No module named .*", self._output))
        for text in (self._unwrapped, imports):
            for pattern, fix in _FIXES:
                if match := re.search(pattern, text):
                    return match.expand(fix)
        return "Correct that, or change an option with -D KEY=VALUE, and build again."


def _shortened(error: str) -> str:
    lines = [line for line in error.splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES // 2 : -_MOST_LINES // 2] = ["  ..."]
    return "\n".join(lines)
