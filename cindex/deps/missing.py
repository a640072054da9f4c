"""One message that says all that is missing, and how to get it on another machine."""

import shlex
from collections.abc import Sequence

from cindex.base.report import pluralize
from cindex.deps import git, urls
from cindex.deps.model import Dependency, DependencyResult
from cindex.deps.network import OFFLINE

_DIRECTORY = "cindex-mirror"


def listing(missing: Sequence[DependencyResult]) -> str:
    lines = [f"Missing {pluralize(len(missing), 'dependency', 'dependencies')}:"]
    for result in missing:
        each = result.dependency
        lines.append(
            "  " + " ".join(filter(None, (each.name, f"({each.kind})", each.url, each.pin)))
        )
        lines += [f"    {problem.removeprefix(each.url + ': ')}" for problem in result.problems]
    return urls.redact("\n".join(lines))


def remedy(missing: Sequence[DependencyResult]) -> str:
    lines = ["On a machine that can reach them, run:"]
    lines += [f"  {command}" for command in commands([each.dependency for each in missing])]
    lines += [
        f"Then bring that directory here, and run `cindex build --mirror {_DIRECTORY}`.",
        "Or run `cindex deps pack FILE` in a checkout there, and `cindex deps unpack FILE` here.",
    ]
    if any(OFFLINE in problem for each in missing for problem in each.problems):
        lines.append("If this machine has a network, `--reset` forgets a remembered --offline.")
    return "\n".join(lines)


def commands(dependencies: Sequence[Dependency]) -> list[str]:
    return list(dict.fromkeys(line for each in dependencies for line in _lines(each)))


def _lines(dependency: Dependency) -> list[str]:
    url, pin = urls.redact(dependency.url), dependency.pin
    if dependency.kind == "wheel":
        return [
            f"pip download --only-binary :all: -d {_DIRECTORY} {shlex.quote(dependency.name + pin)}"
        ]
    layout = urls.layouts(url)[0]
    if not dependency.is_git:
        return [shlex.join(["curl", "-fL", "--create-dirs", "-o", f"{_DIRECTORY}/{layout}", url])]
    if not pin:  # Nothing recognises a clone of it, so it has to go into the checkout.
        return [shlex.join(["git", "clone", "--recursive", url, dependency.name])]
    place = "/".join([_DIRECTORY, *layout.split("/")[-3:]])
    steps = [
        *([["fetch", "origin", pin]] if git.is_commit(pin) else []),  # It may be on no branch.
        ["checkout", "-q", pin],
        # Whether it has submodules is not known before it is here.
        *(
            [["submodule", "update", "--init", "--recursive"]]
            if dependency.submodules != ()
            else []
        ),
    ]
    inside = " && ".join(shlex.join(["git", *step]) for step in steps)
    return [shlex.join(["git", "clone", url, place]), f"(cd {shlex.quote(place)} && {inside})"]
