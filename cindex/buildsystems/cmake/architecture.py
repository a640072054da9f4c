"""Overrides the GPU architecture of a project that names one which nvcc rejects."""

from pathlib import Path

from cindex.buildsystems.cmake.build_directory import without_cache_types
from cindex.context import Context
from cindex.hosts.upload import upload_file

FORCED_ARCHITECTURE = "CINDEX_CUDA_ARCHITECTURE"
"""The cache variable that accepted_architecture.cmake reads."""


def user_chose_architecture(context: Context) -> bool:
    definitions = without_cache_types(context.settings.define)
    return definitions.get("CMAKE_CUDA_ARCHITECTURES", "native") != "native"


def forced_architecture_variables(context: Context, architecture: str) -> dict[str, str]:
    """The cache variables that override the architecture, even if the project calls set()."""
    script = Path(__file__).with_name("accepted_architecture.cmake")
    return {
        "CMAKE_PROJECT_TOP_LEVEL_INCLUDES": str(
            upload_file(context.host, script, context.workspace.state)
        ),
        FORCED_ARCHITECTURE: architecture,
        "CMAKE_CUDA_ARCHITECTURES": architecture,
    }
