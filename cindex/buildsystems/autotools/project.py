"""Autotools projects, whose flags are guessed."""

from cindex.buildsystems.bare_directory import BareDirectory


class AutotoolsBuildSystem(BareDirectory):
    name = "autotools"
