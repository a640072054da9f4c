"""What one survey leaves for the next, so that an edit costs only as much as it changes."""

from dataclasses import dataclass, field
from pathlib import Path

from cindex.base.state_files import read_record, write_record
from cindex.model.commands import HeaderContext
from cindex.outputs.headers.include_graph import Files, as_set
from cindex.outputs.headers.missing_declarations import MissingDeclaration


@dataclass
class Memo:
    files: dict[int, str] = field(default_factory=dict)
    """For each, a digest of all that the index holds of it, ids too: these may be given anew.
    Empty for one whose text may have been another."""
    lacks: dict[int, list[MissingDeclaration]] = field(default_factory=dict)
    """By view."""
    needs: dict[int, str] = field(default_factory=dict)
    """For each header that has any, a digest of them."""
    uses: dict[str, HeaderContext] = field(default_factory=dict)
    """By a digest of the header's view and of its donor."""
    excerpts: dict[str, str] = field(default_factory=dict)
    """For the path of each, a digest of its content."""

    @classmethod
    def read(cls, path: Path) -> "Memo":
        """An empty one if it is absent, damaged or of another version."""
        if not (record := read_record(path)):
            return cls()
        files, lacks, needs, uses, excerpts = map(dict, record.values())
        lacks = {view: list(map(MissingDeclaration._make, each)) for view, each in lacks.items()}
        uses = {key: HeaderContext._make(use) for key, use in uses.items()}
        return cls(files, lacks, needs, uses, excerpts)

    def write(self, path: Path) -> None:
        write_record(path, {name: list(each.items()) for name, each in vars(self).items()})


def differing(old: dict[int, str], new: dict[int, str]) -> Files:
    return as_set(file for file, _ in old.items() ^ new.items())
