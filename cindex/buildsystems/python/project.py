"""Python extensions, whose flags are guessed."""

from cindex.buildsystems.bare_directory import BareDirectory


class PythonBuildSystem(BareDirectory):
    name = "python"
