"""Meson projects, whose flags are guessed."""

from cindex.buildsystems.bare_directory import BareDirectory


class MesonBuildSystem(BareDirectory):
    name = "meson"
