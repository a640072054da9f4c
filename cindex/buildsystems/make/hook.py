"""Makes GNU make report its rules, and skip recipes, through the variable .SHELLFLAGS.

make expands that variable before each command and passes it on to sub-makes, so the functions in it
run before every command. If they add `-n`, the shell only checks the command's syntax.
"""

from cindex.buildsystems.make.directories import DIRECTORY_MARKER

MAKEFILES_MARKER = "cindex: read "
TARGET_MARKER = "cindex: target "
"""Is followed by the target, `PREREQUISITES_SEPARATOR`, and the prerequisites."""
PREREQUISITES_SEPARATOR = " <- "
ABSENT_MAKEFILE_MARKER = "cindex: absent makefile "
ACCEPT_ABSENT_FILES = "--eval=.DEFAULT: ;"
DEPFILE_SUFFIXES = (".d", ".dep", ".depend", ".deps", ".Po", ".Plo")

# The directory is printed each time, because makefiles often turn off make's own messages.
_PRINT_DIRECTORY = f"$(info {DIRECTORY_MARKER}$(CURDIR))"
_PRINT_TARGET = f"$(info {TARGET_MARKER}$@{PREREQUISITES_SEPARATOR}$^ $|)"
_PRINT_MAKEFILES = (
    f"$(if $(cindex_said),,$(eval cindex_said:=1)$(info {MAKEFILES_MARKER}$(MAKEFILE_LIST)))"
)
_EXISTS_OR_IS_DEPFILE = (
    f"$(wildcard $@)$(filter {' '.join('%' + each for each in DEPFILE_SUFFIXES)},$@)"
)


def dry_run_option(may_write: bool) -> str:
    """The hook for `make -Bn`. An absent makefile is made if `may_write`, and else reported.

    Even under -n, make runs the recipes that remake makefiles. -B marks every makefile as stale, so
    Autotools would run again. The hook detects that phase by the lack of `n` in MAKEFLAGS.
    """
    if_absent = "" if may_write else f"$(info {ABSENT_MAKEFILE_MARKER}$@) -n"
    when_remaking = f"$(if {_EXISTS_OR_IS_DEPFILE}, -n,{if_absent})"
    by_phase = f"$(if $(findstring n,$(firstword -$(MAKEFLAGS))),{_PRINT_TARGET},{when_remaking})"
    return _override(".SHELLFLAGS", f"-c$(if $@,{_PRINT_DIRECTORY}{_PRINT_MAKEFILES}{by_phase})")


def selective_run_arguments(tree: str, selected: list[str], recursive: list[str]) -> list[str]:
    """The arguments with which a real build in `tree` runs only the recipes of `selected` targets.

    Of the recipes of `recursive` targets, it runs the lines that call make.
    """
    key = "$(subst $(cindex_tree),,$(CURDIR))/$@"
    if_not_selected = f"$(if $(filter $(cindex_recursive),{key}), $(cindex_if_make), -n)"
    return [
        ACCEPT_ABSENT_FILES,  # A library that was skipped in another directory is no error.
        "--eval=.SECONDARY:",  # Keeps a source that a chain of implicit rules makes.
        _override("cindex_tree", tree.replace("$", "$$")),
        _override("cindex_selected", " ".join(selected).replace("$", "$$")),
        _override("cindex_recursive", " ".join(recursive).replace("$", "$$")),
        # The shell runs this script, and the recipe's line becomes its $0.
        _override(
            "cindex_if_make", """'case "$$0 " in *make[!A-Za-z0-9_./-]*) eval "$$0";; esac'"""
        ),
        _override(
            ".SHELLFLAGS", f"-c$(if $@,$(if $(filter $(cindex_selected),{key}),,{if_not_selected}))"
        ),
    ]


def target_key(tree: str, directory: str, target: str) -> str:
    """How `selective_run_arguments` names a target. The tree's own path may contain spaces."""
    return f"{directory.replace(tree, '')}/{target}"


def _override(name: str, value: str) -> str:
    """Unlike `NAME=VALUE`, this reaches the sub-makes of a makefile that clears MAKEOVERRIDES."""
    return f"--eval=override {name}=" + value.replace("#", r"\#")
