"""Finds the data files that describe frameworks: cindex's own, and those of the checkout."""

from pathlib import Path

import cindex

PROFILE_DIRECTORY_NAME = "cmake_presets"


def shipped_directory() -> Path:
    """Where cindex's own profiles are: inside the package in a wheel, beside it in a checkout."""
    in_package = Path(cindex.__file__).with_name(PROFILE_DIRECTORY_NAME)
    beside_package = in_package.parent.with_name(PROFILE_DIRECTORY_NAME)
    return in_package if in_package.is_dir() else beside_package


def description_files(root: Path, subdirectory: str) -> list[Path]:
    """The JSON files in a subdirectory of the profiles. For equal names, the checkout's wins."""
    directories = (shipped_directory(), root / PROFILE_DIRECTORY_NAME)
    paths = (path for each in directories for path in sorted(each.glob(f"{subdirectory}/*.json")))
    return list({path.name: path for path in paths}.values())
