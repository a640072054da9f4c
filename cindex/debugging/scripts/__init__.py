"""Programs for other interpreters: the user's Python, and the one inside gdb.

They import nothing of cindex, and keep to Python 3.7.
"""

from pathlib import Path


def script_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.py")
