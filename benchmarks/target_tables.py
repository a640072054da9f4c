"""The performance targets, and the two tables that show measured figures beside them."""

from collections import defaultdict
from enum import Enum
from typing import NamedTuple


class Target(NamedTuple):
    title: str
    goal: float
    form: str
    """How to format the goal and a measured value."""
    is_minimum: bool = False

    def is_met_by(self, value: float) -> bool:
        return value >= self.goal if self.is_minimum else value <= self.goal


def _speed(title: str, ratio: float) -> Target:
    return Target(title, ratio, "{:.2f}x", is_minimum=True)


class Row(Enum):
    ROCKSDB = _speed("RocksDB", 10)
    PADDLE = _speed("Paddle, CPU", 12)
    CUDA = _speed("Paddle's CUDA units", 6)
    SAMPLE = _speed("100 units of Paddle", 3)
    C = _speed("redis and git (C)", 2.5)
    ROCKSDB_DISK = Target("disk left after a build: RocksDB", 120, "{:,.0f} MB")
    PADDLE_DISK = Target("disk left after a build: Paddle", 1024, "{:,.0f} MB")
    PARENT = Target("the parent's share of CPU time", 0.015, "{:.1%}")
    SAVE = Target("a saved source to a fresh answer on Paddle, 95th percentile", 2, "{:.2f} s")
    EDIT = Target("`build` after one source edit on Paddle", 1.5, "{:.2f} s")
    HEADER = Target("a widely included header edited, RocksDB, in clangd's times", 1, "{:.2f}x")
    FIRST_DEF = Target("first right `def` after a cold build starts on Paddle", 30, "{:.1f} s")


class Tables:
    def __init__(self) -> None:
        self._lines: dict[Row, list[str]] = defaultdict(list)

    def record(self, row: Row, value: float, details: str) -> None:
        """Prints the line at once, as a long run may be cut short. A row may get several lines."""
        verdict = "yes" if row.value.is_met_by(value) else "no"
        self._lines[row].append(_line(row, row.value.form.format(value), verdict, details))
        print(self._lines[row][-1], flush=True)

    def __str__(self) -> str:
        lines = []
        for title, is_speed in ("cold `build`, CPU time beside clangd", True), ("other", False):
            lines += ["", f"| {title} | measured | target | met | details |", "|---" * 5 + "|"]
            for row in (each for each in Row if each.value.is_minimum == is_speed):
                lines += self._lines.get(row, [_line(row, "not measured")])
        return "\n".join(lines)


def _line(row: Row, measured: str, verdict: str = "", details: str = "") -> str:
    title, goal, form, _ = row.value
    return f"| {title} | {measured} | {form.format(goal)} | {verdict} | {details} |"
