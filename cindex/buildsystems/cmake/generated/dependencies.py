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
        self._folders: dict[External, dict[str, None]] = {each: {} for each in self.externals}
        """The include folders that each has a hand in."""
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

    def prepare_those_in_use(self, folders: list[str], reach: Reach) -> None:
        """Download and patch each that an include folder or a file of the units lies in."""
        for folder in folders:
            for external in self._owners(folder):
                self._folders[external][folder] = None
        in_use = {each for each in self.externals if self._folders[each]}
        # `-I parent`, and the project's folder as the first part of the name.
        parts = {
            (name.partition("/")[0], folder)
            for name, places in reach.unresolved.items()
            if "/" in name
            for folder in places.intersection(folders)
        }
        for part, folder in parts:
            for external in self._owners(os.path.join(folder, part)):
                self._folders[external].setdefault(folder)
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
            is_the_users = not self._jobs.folder.is_ours and external.has_done("install")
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
        """One whose include folders are still empty may write its headers only as it builds."""
        for external in self.externals:
            folders = self._destinations(external)
            is_open = external not in self._built and external not in self.failures
            if (
                is_open
                and folders
                and not headers.files_in(folders)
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
        folders = self._destinations(external)
        headers.install_headers(
            self._jobs, external, folders, wanted, self._recipes.get(external.name)
        )
        files = [*self._headers(external), *headers.files_in(folders)]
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
            for name, folders in reach.unresolved.items()
            if Path(name).name.partition(".")[0] in stems
            and not folders.isdisjoint(self._folders[external])
        ]

    def _destinations(self, external: External) -> list[str]:
        """The likeliest first. Never its sources, and never a folder of the checkout's own."""
        folders = [each for each in self._folders[external] if not is_within(each, external.source)]
        folders = [
            each
            for each in folders
            if is_within(each, self._jobs.folder.path)
            or not os.path.isdir(each)
            or each.startswith(f"{external.prefix}/")
        ]
        return sorted(folders, key=lambda each: (not each.endswith("/include"), len(each)))

    def _claimants(self, path: str) -> list[External]:
        roots = (str(self._jobs.folder.path), str(self._jobs.context.workspace.root))
        return [each for each in self.externals if each.claims(path, roots)]

    def _commands(self, external: External) -> object:
        return [external.all_scripts, self._recipes.get(external.name)]

    @staticmethod
    def _job(external: External) -> str:
        return f"{external.stamps} (headers)"
