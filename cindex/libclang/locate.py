"""Finds libclang and the builtin headers of the same release, without loading the library."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from cindex.base.errors import CindexError


@dataclass(frozen=True)
class LibclangInstallation:
    library: Path
    resource_directory: Path
    """Holds the builtin headers, such as `include/stddef.h`. They must match the release."""


def find_libclang(chosen: str | None = None) -> LibclangInstallation:
    """The library that --libclang names, or else the library in the libclang-ng package."""
    return _user_installation(Path(chosen)) if chosen else _bundled_installation()


def _bundled_installation() -> LibclangInstallation:
    package = find_spec("clang")
    locations = package.submodule_search_locations if package else None
    for directory in locations or ():
        native = Path(directory, "native")
        for library in native.glob("libclang.*"):
            if (native / "resource/include").is_dir():
                return LibclangInstallation(library, native / "resource")
    raise CindexError(
        "The libclang-ng package is missing, or the `libclang` package has replaced its files.",
        "Install cindex in an environment of its own, as the README shows.",
    )


def _user_installation(library: Path) -> LibclangInstallation:
    if not library.is_file():
        raise CindexError(f"There is no libclang at {library}.", "Correct the --libclang setting.")
    real = library.resolve()
    # Debian keeps the library in lib/TRIPLE, and its headers in lib/llvm-N/lib/clang/N.
    release = real.name.partition("-")[2].partition(".")[0]
    candidates = [
        (library.parent, "clang/*"),
        (real.parent, "clang/*"),
        (real.parent, "resource"),
        (real.parent.parent, f"llvm-{release}/lib/clang/*"),
        (real.parent.parent, "lib/clang/*"),
    ]
    for directory, pattern in candidates:
        if header := max(directory.glob(f"{pattern}/include/stddef.h"), default=None):
            return LibclangInstallation(real, header.parents[1])
    raise CindexError(
        f"Found no builtin headers (clang/*/include/stddef.h) beside {library}.",
        "Install the headers of that clang release, or drop --libclang to use cindex's own.",
    )
