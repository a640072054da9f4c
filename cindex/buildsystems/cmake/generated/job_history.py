"""Records the jobs that have run, so that a job runs again only if its commands or files change.

A job is a build step, named by its first output, or the header install of an external project.
"""

from collections.abc import Iterable

import msgspec

from cindex.base.files import file_stamp
from cindex.base.snapshots import FileSnapshot, fingerprint, first_changed, take_snapshot


class JobRecord(msgspec.Struct):
    commands_fingerprint: str
    inputs: FileSnapshot
    """The declared inputs as they were before the job ran, so that an edit meanwhile is noticed."""
    other_files: FileSnapshot
    """The outputs and the undeclared inputs, as they were after the job ran."""

    def has_changed_files(self) -> bool:
        return bool(first_changed(self.inputs) or first_changed(self.other_files))


class JobHistory:
    def __init__(self, records: dict[str, JobRecord]) -> None:
        self.records = records
        self._needed: set[str] = set()

    def is_up_to_date(self, job: str, commands: object) -> bool:
        """Whether the job can be skipped. Also marks it as needed, so finish() keeps its record."""
        self._needed.add(job)
        record = self.records.get(job)
        if not record or record.commands_fingerprint != fingerprint(commands):
            return False
        return not record.has_changed_files()

    def add(self, job: str, commands: object, inputs: FileSnapshot, files: Iterable[str]) -> None:
        self._needed.add(job)
        other_files = take_snapshot(path for path in files if path not in inputs)
        self.records[job] = JobRecord(fingerprint(commands), inputs, other_files)

    def remove(self, job: str) -> JobRecord | None:
        return self.records.pop(job, None)

    def finish(self) -> None:
        """Drop the unneeded jobs. Record `other_files` again, as a later job may rewrite them."""
        for job in self.records.keys() - self._needed:
            self.remove(job)
        for record in self.records.values():
            for path, (stamp, _) in list(record.other_files.items()):
                if file_stamp(path) != stamp:
                    record.other_files |= take_snapshot([path])
