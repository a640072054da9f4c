"""Decides which ExternalProjects the sources need, and how much of each to download or build."""

import os
from functools import cache
from pathlib import Path

from cindex.base.files import is_within
from cindex.buildsystems.cmake.generated.code_generators import build_step
from cindex.buildsystems.cmake.generated.external_headers import HeaderInstaller
from cindex.buildsystems.cmake.generated.external_project import (
    ExternalProject,
    find_external_projects,
)
from cindex.buildsystems.cmake.generated.external_sources import download_and_patch
from cindex.buildsystems.cmake.generated.job_runner import JobRunner, StepFailed
from cindex.buildsystems.include_scan import IncludeScan


class ExternalProjectManager:
    """Takes each project only as far as needed: its sources, then its headers, then a build."""

    def __init__(self, runner: JobRunner, header_commands: dict[str, list[str]]) -> None:
        self.projects = list(find_external_projects(runner.graph))
        self.failures: dict[ExternalProject, StepFailed] = {}
        self._runner = runner
        self._header_commands = header_commands  # Shell commands that install headers, by project.
        # The projects for which each stage has been attempted.
        self._prepared: set[ExternalProject] = set()
        self._installed: set[ExternalProject] = set()
        self._built: set[ExternalProject] = set()
        self._include_directories = {project: dict[str, None]() for project in self.projects}
        """For each project, the ordered set of include directories that lead to its files."""
        self._owners = cache(self._find_owners)
        self._source_headers = cache(ExternalProject.headers)

    def owner_of(self, path: str) -> ExternalProject | None:
        """The project that declares a path as an output, contains it, or names it in a script."""
        producer = self._runner.graph.step_by_output.get(path)
        declaring = [project for project in self.projects if producer in project.steps.values()]
        containing = [
            project
            for project in self.projects
            if path.startswith((f"{project.source_dir}/", f"{project.binary_dir}/"))
        ]
        return next(iter(declaring or containing or self._owners(path)), None)

    def prepare_sources(self, project: ExternalProject) -> None:
        """Download and patch a project once. Raise only if a failure leaves it with no headers."""
        if project not in self._prepared:
            self._prepared.add(project)
            try:
                download_and_patch(self._runner, project)
            except StepFailed as failure:
                self.failures[project] = failure
        if project in self.failures and not self._source_headers(project):
            raise self.failures[project]

    def prepare_used_projects(self, include_directories: list[str], scan: IncludeScan) -> None:
        """Download and patch each project that owns an include directory or an included file."""
        for directory in include_directories:
            for project in self._owners(directory):
                self._include_directories[project][directory] = None
        # `-I third_party` with `#include <dep/dep.h>` uses the project in third_party/dep.
        subdirectories = {
            (directory, name.partition("/")[0])
            for name, searched in scan.unresolved.items()
            if "/" in name
            for directory in searched.intersection(include_directories)
        }
        for directory, subdirectory in subdirectories:
            for project in self._owners(os.path.join(directory, subdirectory)):
                self._include_directories[project][directory] = None
        for project in self.projects:
            if (
                self._include_directories[project]
                or _install_job(project) in self._runner.history.records
                or any(is_within(path, project.source_dir) for path in scan.files)
            ):
                try:
                    self.prepare_sources(project)
                except StepFailed:
                    self._installed.add(project)  # It has no headers to install.

    def install_needed_headers(self, scan: IncludeScan) -> None:
        runner = self._runner
        wanted: dict[ExternalProject, list[str]] = {}
        for project in self.projects:
            if project not in self._prepared or project in self._installed:
                continue
            job, commands = _install_job(project), self._install_commands(project)
            user_installed = not runner.build_directory.is_managed and project.has_stamp("install")
            if user_installed or runner.history.is_up_to_date(job, commands):
                self._installed.add(project)
                continue
            # Redo an earlier install too: its stale headers resolve, so `names` omits them.
            was_installed = job in runner.history.records
            names = self._includes_to_supply(project, scan)
            if names or was_installed or self._installer(project).has_installed_before():
                wanted[project] = names
        self._installed.update(wanted)
        if wanted:
            project_names = ", ".join(project.name for project in wanted)
            runner.context.report.say(f"Installing the headers of {project_names}")
        self.failures |= runner.run_in_parallel(
            "Headers", list(wanted), lambda project: self._install(project, wanted[project])
        )

    def copy_missing_headers(self, scan: IncludeScan) -> bool:
        """Copy missing headers from the first project that has some. False if no project has."""
        for project in self.projects:
            if project in self._prepared and self._installer(project).copy_headers(scan.missing):
                return True
        return False

    def build_one_without_headers(self) -> bool:
        """Build a project whose include directories are still empty. False if there is none.

        This is the last resort, for a project that writes its headers only during its build.
        """
        for project in self.projects:
            if project in self._built or project in self.failures or project.has_stamp("install"):
                continue
            installer = self._installer(project)
            if installer.destinations and not installer.installed_files():
                try:
                    self.build_fully(project)
                except StepFailed as failure:
                    self.failures[project] = failure
                return True
        return False

    def build_fully(self, project: ExternalProject) -> None:
        self._built.add(project)
        build_step(self._runner, self.projects, project.steps["install"], project.name)

    def _install(self, project: ExternalProject, wanted_names: list[str]) -> None:
        history, job = self._runner.history, _install_job(project)
        installer = self._installer(project)
        history.remove(job)
        installer.install(wanted_names, self._header_commands.get(project.name))
        files = [*self._source_headers(project), *installer.installed_files()]
        history.add(job, self._install_commands(project), {}, files)

    def _includes_to_supply(self, project: ExternalProject, scan: IncludeScan) -> list[str]:
        """The unresolved includes that are named like a header or template in the project."""
        stems = {Path(path).name.partition(".")[0] for path in self._source_headers(project)}
        return [
            name
            for name, searched in scan.unresolved.items()
            if Path(name).name.partition(".")[0] in stems
            and not searched.isdisjoint(self._include_directories[project])
        ]

    def _installer(self, project: ExternalProject) -> HeaderInstaller:
        """An installer that writes to neither the project's sources nor the user's directories."""
        destinations = [
            directory
            for directory in self._include_directories[project]
            if not is_within(directory, project.source_dir)
            if is_within(directory, self._runner.build_directory.path)
            or not os.path.isdir(directory)
            or directory.startswith(f"{project.install_dir}/")
        ]
        # The likeliest destination is the shortest path that ends in /include.
        destinations.sort(key=lambda path: (not path.endswith("/include"), len(path)))
        return HeaderInstaller(self._runner, project, destinations)

    def _find_owners(self, path: str) -> list[ExternalProject]:
        roots = (str(self._runner.build_directory.path), str(self._runner.context.workspace.root))
        return [project for project in self.projects if project.owns(path, roots)]

    def _install_commands(self, project: ExternalProject) -> object:
        """The commands whose change makes the installed headers stale."""
        return [project.build_scripts, self._header_commands.get(project.name)]


def _install_job(project: ExternalProject) -> str:
    """The key under which JobHistory records the install of the project's headers."""
    return f"{project.stamp_prefix} (headers)"
