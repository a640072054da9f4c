"""Which steps make a header or a source, whether or not they say so."""

import os
import re
from collections import defaultdict

from cindex.buildsystems.cmake.generated.graph import Graph, Kind, Step
from cindex.buildsystems.cmake.generated.jobs import Jobs

CODE = re.compile(r"\.(c|cc|cpp|cxx|cu|h|hh|hpp|hxx|cuh|inc|inl|ipp|tcc|def)$", re.IGNORECASE)
_PATHS_PER_QUESTION = 500


class Makers:
    def __init__(self, jobs: Jobs, graph: Graph, of_externals: set[Step]) -> None:
        self._graph = graph
        self._of_externals = of_externals
        self.awaited = [step for step in graph.awaited if step not in of_externals]
        self.by_path: dict[str, list[Step]] = defaultdict(list)
        for step in graph.steps:
            if step.kind is Kind.CUSTOM and step not in of_externals:
                outputs = step.outputs[1:] if step.is_symbolic else step.outputs
            else:  # What a POST_BUILD command writes.
                outputs = list(filter(CODE.search, step.outputs)) if step.kind is Kind.LINK else []
            for output in outputs:
                self.by_path[output].append(step)
        # A custom target often declares nothing, and only names its outputs in its command.
        named = [
            (path, step)
            for step in self.awaited
            for path in graph.mentions(step)
            if CODE.search(path) and jobs.is_in_project(path)
            if path not in self.by_path and path not in step.inputs
        ]
        generated = _look_generated(jobs, [path for path, _ in named])
        for path, step in named:
            if path in generated:
                self.by_path[path].append(step)
        self._known = {
            s for path, steps in self.by_path.items() if CODE.search(path) for s in steps
        }

    def is_opaque(self, step: Step) -> bool:
        """Whether it may write headers that neither its outputs nor its command name."""
        is_stamp = all(re.search(r"/[^/.]+$|stamp|\.done$|\.txt$", path) for path in step.outputs)
        return step not in self._known and (step.is_symbolic or is_stamp)

    def is_projects_own(self, step: Step) -> bool:
        return step.kind is Kind.CUSTOM and step not in self._of_externals

    def prerequisites(self, step: Step) -> list[Step]:
        """The custom steps whose outputs it reads, as against all that it merely waits for."""
        paths = [*step.inputs, *self._graph.mentions(step)]
        found: dict[Step, None] = {}
        for path in paths:
            maker = self._graph.maker.get(path)
            if maker and maker is not step and maker not in found:
                found[maker] = None
                paths += maker.inputs if maker.kind is Kind.GROUP else ()
        return list(filter(self.is_projects_own, found))


def _look_generated(jobs: Jobs, paths: list[str]) -> set[str]:
    """Leaves out what people wrote, which a formatter's or a linter's command names too."""
    in_build = (
        f"{jobs.directory.path}/" if jobs.directory.path != jobs.context.workspace.root else "\0"
    )
    written_by_us = {path for entry in jobs.ledger.entries.values() for path in entry["others"]}
    generated = {
        path
        for path in paths
        if path.startswith(in_build) or path in written_by_us or not _has_content(path)
    }
    doubtful = sorted(set(paths) - generated)
    for start in range(0, len(doubtful), _PATHS_PER_QUESTION):
        ask = ["git", "-c", "core.quotePath=false", "check-ignore", "--"]
        ask += doubtful[start : start + _PATHS_PER_QUESTION]
        answer = jobs.context.host.probe(ask, cwd=str(jobs.context.workspace.root))
        generated.update(map(jobs.context.host.to_local, answer.output.splitlines()))
    return generated


def _has_content(path: str) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0
