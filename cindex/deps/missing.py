"""Formats the message that lists the missing dependencies and says how to get them elsewhere."""

import shlex
from collections.abc import Sequence

from cindex.base.report import pluralize
from cindex.deps import urls
from cindex.deps.git import is_commit_hash
from cindex.deps.model import Dependency, DependencyResult
from cindex.deps.network import OFFLINE_REASON

_MIRROR = "cindex-mirror"


def format_missing(missing: Sequence[DependencyResult]) -> str:
    """Names each dependency, followed by the reasons why it could not be fetched."""
    lines = [f"Missing {pluralize(len(missing), 'dependency', 'dependencies')}:"]
    for result in missing:
        dependency = result.dependency
        columns = (dependency.name, f"({dependency.kind})", dependency.url, dependency.pin)
        lines.append("  " + " ".join(filter(None, columns)))
        lines += [f"    {each.removeprefix(dependency.url + ': ')}" for each in result.problems]
    return urls.redact("\n".join(lines))


def format_remedy(missing: Sequence[DependencyResult]) -> str:
    """Tells the user how to fetch the dependencies on another machine."""
    commands = [command for each in missing for command in mirror_commands(each.dependency)]
    lines = [
        "On a machine that can reach them, run:",
        *(f"  {command}" for command in dict.fromkeys(commands)),
        f"Then copy {_MIRROR} to this machine, and run `cindex build --mirror {_MIRROR}`.",
        "Or run `cindex deps pack FILE` in a checkout on that machine, and "
        "`cindex deps unpack FILE` in this checkout.",
    ]
    if any(OFFLINE_REASON in problem for each in missing for problem in each.problems):
        lines.append("If this machine has a network, --online undoes a remembered --offline.")
    return "\n".join(lines)


def mirror_commands(dependency: Dependency) -> list[str]:
    """The shell commands that add a dependency to a mirror directory."""
    url, pin = urls.redact(dependency.url), dependency.pin
    if dependency.kind == "wheel":
        requirement = shlex.quote(dependency.name + pin)
        return [f"pip download --only-binary :all: -d {_MIRROR} {requirement}"]
    path = urls.mirror_paths(url)[0]
    if not dependency.is_git:
        return [shlex.join(["curl", "-fL", "--create-dirs", "-o", f"{_MIRROR}/{path}", url])]
    if not pin:  # A mirror cannot be searched without a commit or tag, so clone into the checkout.
        return [shlex.join(["git", "clone", "--recursive", url, dependency.name])]
    clone = "/".join([_MIRROR, *path.split("/")[-3:]])  # Mirrors are searched to a limited depth.
    steps = [f"cd {shlex.quote(clone)}"]
    if is_commit_hash(pin):  # The commit may be on no branch.
        steps.append(f"git fetch origin {pin}")
    steps.append(f"git checkout -q {shlex.quote(pin)}")
    if dependency.submodules != ():  # None means all, and only a clone shows if there are any.
        steps.append("git submodule update --init --recursive")
    return [shlex.join(["git", "clone", url, clone]), f"({' && '.join(steps)})"]
