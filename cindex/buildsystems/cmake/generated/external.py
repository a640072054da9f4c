"""ExternalProject_Add's projects: where they lie, and getting their sources ready."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step, shell_words
from cindex.buildsystems.cmake.generated.jobs import Jobs
from cindex.buildsystems.cmake.generated.ninja_files import manifest_of
from cindex.buildsystems.cmake.records import take_snapshot
from cindex.hosts import Host

_HEADER = re.compile(
    r"\.(h|hh|hpp|hxx|h\+\+|cuh|inc|inl|ipp|tcc|def)(\.(in|cmake|cmakein))?$", re.I
)
_TOUCH_STAMP = re.compile(r' -E touch (?:"[^"]*-|\S*-)(?:configure|build|install)"?(?= |$)')


@dataclass(eq=False)
class External:
    name: str
    stamps: str
    """Each of its steps makes a file of this path, a dash and the step's name."""
    steps: dict[str, Step]
    source: str
    binary: str
    prefix: str
    host: Host

    def unstamped(self, step: str) -> list[str]:
        """A step's commands, without the one that tells the real build that it is done."""
        return [_TOUCH_STAMP.sub(" -E echo_append", line) for line in self.steps[step].commands]

    def script(self, step: str) -> str:
        """A step's commands as text, with the files that LOG_* and CMAKE_CACHE_ARGS put them in."""
        text = "\n".join(self.steps[step].commands)
        folders = Path(self.stamps).parents[:2]  # Each configuration may have a folder of stamps.
        files = [path for each in folders for path in each.glob(f"{self.name}-{step}-*.cmake")]
        files += (
            Path(self.host.here(word[2:]))
            for word in shell_words(text)
            if re.match(r"-C/.*\.cmake$", word)
        )
        if step == "configure":
            files += Path(self.prefix).glob(f"tmp/{self.name}-cache*.cmake")
        return "\n".join(
            [text, *(os.fsdecode(each.read_bytes()) for each in files if each.is_file())]
        )

    def does_nothing(self, step: str) -> bool:
        return " -E echo_append" in self.steps[step].commands[0]

    def fetches(self, step: Step) -> bool:
        return step is self.steps["download"] and not self.does_nothing("download")

    def edits_sources(self, step: Step) -> bool:
        is_first = step in (self.steps["mkdir"], self.steps["download"])
        return not is_first and " -E echo_append" not in step.commands[0]

    def has_done(self, step: str) -> bool:
        return os.path.exists(f"{self.stamps}-{step}")

    def claims(self, path: str, roots: tuple[str, ...]) -> bool:
        """Whether a path lies in one of its folders, or in one that its commands name."""
        while path.startswith(tuple(f"{root}/" for root in roots)) and path not in roots:
            if path in (self.source, self.binary, self.prefix):
                return True
            if re.search(re.escape(self.host.there(path)) + r"/?(?![\w./+-])", self.all_scripts):
                return True
            path = os.path.dirname(path)
        return bool(
            re.search(
                rf'(?i)prefix\S*[= ]"?{re.escape(self.host.there(path))}/?(?![\w./+-])',
                self.all_scripts,
            )
        )

    def files(self) -> Iterator[str]:
        for folder, subfolders, names in os.walk(self.source):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            yield from (f"{folder}/{name}" for name in sorted(names))

    def headers(self) -> list[str]:
        """With the templates of headers."""
        return list(filter(_HEADER.search, self.files()))

    @cached_property
    def all_scripts(self) -> str:
        return "\n".join(map(self.script, ("configure", "build", "install"))).replace("\\ ", " ")


def find_externals(graph: Graph) -> list[External]:
    externals = []
    custom = [step for step in graph.steps if step.kind is Kind.CUSTOM]
    for first in custom:
        stamps = first.outputs[0].removesuffix("-mkdir")
        if stamps == first.outputs[0]:
            continue
        outputs = ((path, step) for step in custom for path in step.outputs)
        steps = {
            path[len(stamps) + 1 :]: step for path, step in outputs if path.startswith(f"{stamps}-")
        }
        folders = _folders_made_by(first, graph.host)
        if len(folders) >= 3 and steps.keys() >= {"download", "configure", "build", "install"}:
            name, (source, binary, prefix) = os.path.basename(stamps), folders[:3]
            externals.append(External(name, stamps, steps, source, binary, prefix, graph.host))
    return externals


def _folders_made_by(step: Step, host: Host) -> list[str]:
    """The source, binary and install folders come first: in a script, or in older CMake inline."""
    words = shell_words(" ".join(step.commands))
    pairs = list(pairwise(words))
    folders = [word for before, word in pairs if before == "make_directory"]
    for script in (Path(host.here(word)) for before, word in pairs if before == "-P"):
        text = os.fsdecode(script.read_bytes()) if script.is_file() else ""
        folders += re.findall(r'^\s*(?:file\(MAKE_DIRECTORY )?"(/.*)"\)?$', text, re.MULTILINE)
    return [os.path.normpath(host.here(each)) for each in folders]


def prepare_sources(jobs: Jobs, graph: Graph, external: External) -> None:
    """Run the project's own download and patch steps. Their stamps are true, and stay."""
    if not jobs.folder.is_ours and external.has_done("configure"):
        return  # The user's build has been here.
    own = set(external.steps.values()) - {external.steps["configure"]}
    steps = [step for step in graph.closure([external.steps["configure"]]) if step in own]
    has_changed = False
    for step in (step for wave in graph.waves(steps, {}) for step in wave):
        job = step.outputs[0]
        inputs = take_snapshot(path for path in step.inputs if path not in graph.maker)
        # With no record, it was the user's build that did it, or one of ours that was killed.
        is_known = job in jobs.ledger.entries
        commands = step.commands
        if external.fetches(step):  # CMake's own record of a clone leaves out the tag.
            commands = [*commands, jobs.supply.version_of(external.name)]
        is_done = jobs.ledger.is_current(job, commands) if is_known else step.is_fresh()
        if has_changed or not is_done:
            jobs.ledger.forget(job)
            Path(job).unlink(missing_ok=True)
            if external.fetches(step):
                has_changed |= _fetch_sources(jobs, external, is_again=is_known)
            else:
                has_changed |= _run_on_sources(jobs, external, step)
        elif is_known:
            continue
        watched = [path for path in graph.mentions(step) if path.endswith((".patch", ".diff"))]
        is_in_checkout = not external.source.startswith(f"{jobs.folder.path}/")
        if (
            external.edits_sources(step)
            and is_in_checkout
            and Path(external.source, ".git").exists()
        ):
            watched += external.headers()  # Moving a submodule undoes its patches.
        if external.fetches(step) and not os.path.exists(job):
            continue  # It was declined, and what is there stays the user's.
        jobs.ledger.note(job, commands, inputs, [*watched, *step.outputs])


def _fetch_sources(jobs: Jobs, external: External, is_again: bool) -> bool:
    """CMake first deletes whatever is there. Tell whether the step ran."""
    source = Path(external.source)
    is_exposed = not source.is_relative_to(jobs.folder.path) and any(source.glob("*"))
    if is_exposed and not is_again:
        jobs.context.report.warn(
            f"{source} is used as it is for {external.name}, since fetching would delete it. To"
            " get the version that the project names, move it away and build again."
        )
        return False
    guard = jobs.supply.patching(source, removes_untracked=True)
    with guard if is_exposed else nullcontext(True) as is_allowed:
        if is_allowed:
            for folder in Path(external.stamps).parents[:2]:
                (folder / f"{external.name}-gitclone-lastrun.txt").unlink(missing_ok=True)
            _run_for_real(jobs, external, external.steps["download"])
    return is_allowed


def _run_on_sources(jobs: Jobs, external: External, step: Step) -> bool:
    """Tell whether the steps after it must run again."""
    if not external.edits_sources(step):
        _run_for_real(jobs, external, step)
        return False
    cleans = bool(re.search(r"\bgit\b.*\bclean\b", " ".join(step.commands)))
    with jobs.supply.patching(Path(external.source), removes_untracked=cleans) as is_allowed:
        if is_allowed:
            _run_for_real(jobs, external, step)
    return True


def _run_for_real(jobs: Jobs, external: External, step: Step) -> None:
    if not step.spelled_outputs:
        jobs.shell(external.name, step.commands)
        return
    # Ninja runs again what its log doesn't hold, stamp or no stamp, and a patch seldom applies
    # twice. So Ninja itself runs the step, and its record of that joins the folder's log.
    scratch = jobs.configuration.state / "ninja"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    manifest = manifest_of(step, external.host.there(str(scratch)))
    (scratch / "step.ninja").write_bytes(os.fsencode(manifest))
    try:
        jobs.run(
            external.name, [jobs.cache["CMAKE_MAKE_PROGRAM"], "-f", str(scratch / "step.ninja")]
        )
        header, *records = (scratch / ".ninja_log").read_bytes().splitlines(keepends=True)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    with (jobs.folder.path / ".ninja_log").open("ab") as log:
        log.write(b"".join(records if log.tell() else [header, *records]))
