"""Deciding which external projects the units need, and how much of each."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

from cindex.base.files import is_within
from cindex.buildsystems.cmake.generated import headers, programs
from cindex.buildsystems.cmake.generated.copies import copy_from_sources, was_installed
from cindex.buildsystems.cmake.generated.external import External, find_externals
from cindex.buildsystems.cmake.generated.external_sources import prepare_sources
from cindex.buildsystems.cmake.generated.graph import Graph
from cindex.buildsystems.cmake.generated.includes import Reach
from cindex.buildsystems.cmake.generated.jobs import Jobs, StepFailed


class Dependencies:
    def __init__(self, jobs: Jobs, graph: Graph, recipes: dict[str, list[str]]) -> None:
        self.externals = find_externals(graph)
        self.failures: dict[External, StepFailed] = {}
        self._jobs = jobs
        self._graph = graph
        self._recipes = recipes
        self._prepared: set[External] = set()
        self._installed: set[External] = set()
        self._built: set[External] = set()
        self._directories: dict[External, dict[str, None]] = {each: {} for each in self.externals}
        """The include directories that each has a hand in."""
        self._owners = cache(self._claimants)
        self._headers: Callable[[External], list[str]] = cache(External.headers)

    def owner_of(self, path: str) -> External | None:
        maker = self._graph.maker.get(path)
        declaring = [each for each in self.externals if maker in each.steps.values()]
        holding = [
            each
            for each in self.externals
            if path.startswith((f"{each.source}/", f"{each.binary}/"))
        ]
        return next(iter(declaring or holding or self._owners(path)), None)

    def prepare(self, external: External) -> None:
        if external not in self._prepared:
            self._prepared.add(external)
            try:
                prepare_sources(self._jobs, self._graph, external)
            except StepFailed as failure:
                self.failures[external] = failure
        if external in self.failures and not self._headers(external):
            raise self.failures[external]

    def prepare_those_in_use(self, directories: list[str], reach: Reach) -> None:
        """Download and patch each that an include directory or a file of the units lies in."""
        for directory in directories:
            for external in self._owners(directory):
                self._directories[external][directory] = None
        in_use = {each for each in self.externals if self._directories[each]}
        # `-I parent`, and the project's directory as the first part of the name.
        parts = {
            (name.partition("/")[0], directory)
            for name, places in reach.unresolved.items()
            if "/" in name
            for directory in places.intersection(directories)
        }
        for part, directory in parts:
            for external in self._owners(os.path.join(directory, part)):
                self._directories[external].setdefault(directory)
                in_use.add(external)
        for external in self.externals:
            is_read = any(is_within(path, external.source) for path in reach.files)
            if external in in_use or is_read or self._job(external) in self._jobs.ledger.entries:
                try:
                    self.prepare(external)
                except StepFailed:
                    self._installed.add(external)

    def install_those_wanted(self, reach: Reach) -> None:
        ledger, wanted = self._jobs.ledger, {}
        for external in self.externals:
            if external not in self._prepared or external in self._installed:
                continue
            job = self._job(external)
            is_the_users = not self._jobs.directory.is_ours and external.has_done("install")
            if is_the_users or ledger.is_current(job, self._commands(external)):
                self._installed.add(external)
            elif (names := self._wanted_of(external, reach)) or self._has_ours(external):
                wanted[external] = names
        self._installed.update(wanted)
        if wanted:
            self._jobs.context.report.say(
                f"Installing the headers of {', '.join(each.name for each in wanted)}"
            )
        self.failures |= self._jobs.in_parallel(
            "Headers", list(wanted), lambda each: self._install(each, wanted[each])
        )

    def copy_missing(self, reach: Reach) -> bool:
        """For headers that are certainly included, and that no install has brought."""
        return any(
            copy_from_sources(self._jobs, each, self._destinations(each), reach.missing)
            for each in self.externals
            if each in self._prepared
        )

    def build_one_as_last_resort(self) -> bool:
        """One whose include directories are still empty may write its headers only as it builds."""
        for external in self.externals:
            directories = self._destinations(external)
            is_open = external not in self._built and external not in self.failures
            if (
                is_open
                and directories
                and not headers.files_in(directories)
                and not external.has_done("install")
            ):
                try:
                    self.build_whole(external)
                except StepFailed as failure:
                    self.failures[external] = failure
                return True
        return False

    def build_whole(self, external: External) -> None:
        self._built.add(external)
        programs.build_in_project(
            self._jobs, self._graph, self.externals, external.steps["install"], external.name
        )

    def _install(self, external: External, wanted: list[str]) -> None:
        self._jobs.ledger.forget(self._job(external))
        directories = self._destinations(external)
        headers.install_headers(
            self._jobs, external, directories, wanted, self._recipes.get(external.name)
        )
        files = [*self._headers(external), *headers.files_in(directories)]
        self._jobs.ledger.note(self._job(external), self._commands(external), {}, files)

    def _has_ours(self, external: External) -> bool:
        """Headers that we installed are found, and so not wanted, however stale they are."""
        return self._job(external) in self._jobs.ledger.entries or (
            was_installed(self._jobs, external)
            and bool(headers.files_in(self._destinations(external)))
        )

    def _wanted_of(self, external: External, reach: Reach) -> list[str]:
        """The unresolved names that one of its headers, or a template of one, could answer to."""
        stems = {Path(path).name.partition(".")[0] for path in self._headers(external)}
        return [
            name
            for name, directories in reach.unresolved.items()
            if Path(name).name.partition(".")[0] in stems
            and not directories.isdisjoint(self._directories[external])
        ]

    def _destinations(self, external: External) -> list[str]:
        """The likeliest first. Never its sources, and never a directory of the checkout's own."""
        directories = [
            each for each in self._directories[external] if not is_within(each, external.source)
        ]
        directories = [
            each
            for each in directories
            if is_within(each, self._jobs.directory.path)
            or not os.path.isdir(each)
            or each.startswith(f"{external.prefix}/")
        ]
        return sorted(directories, key=lambda each: (not each.endswith("/include"), len(each)))

    def _claimants(self, path: str) -> list[External]:
        roots = (str(self._jobs.directory.path), str(self._jobs.context.workspace.root))
        return [each for each in self.externals if each.claims(path, roots)]

    def _commands(self, external: External) -> object:
        return [external.all_scripts, self._recipes.get(external.name)]

    @staticmethod
    def _job(external: External) -> str:
        return f"{external.stamps} (headers)"
