"""Print a random sample of a compilation database, for `cindex build --no-infer --from`.

    python benchmarks/sample.py DATABASE COUNT [REGEX] > sample.json

The sample has only sources whose path matches REGEX, and none that is absent or empty.
"""

import argparse
import json
import random
import re
from pathlib import Path
from typing import Any

CPU_SOURCES, CUDA_SOURCES = r"\.(c|cc|cpp)$", r"\.cu$"


def sample_entries(database: Path, count: int, regex: str, seed: int = 1) -> list[dict[str, Any]]:
    """Return all the matching entries if there are fewer than `count`."""
    entries = [
        entry
        for entry in json.loads(database.read_bytes())
        if re.search(regex, entry["file"])
        and (file := Path(entry["directory"], entry["file"])).is_file()
        and file.stat().st_size
    ]
    entries.sort(key=lambda entry: entry["file"])
    return random.Random(seed).sample(entries, min(count, len(entries)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("regex", nargs="?", default=CPU_SOURCES)
    arguments = parser.parse_args()
    print(json.dumps(sample_entries(arguments.database, arguments.count, arguments.regex)))


if __name__ == "__main__":
    main()
