"""Print a random sample of a compilation database, for `cindex build --no-infer --from`.

    python benchmarks/sample.py DATABASE COUNT [REGEX] > sample.json

The sample has only sources whose path matches REGEX, and none that is absent or empty.
"""

import argparse
import json
import random
import re
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("database", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("regex", nargs="?", default=r"\.(c|cc|cpp)$")
    arguments = parser.parse_args()
    entries = [
        entry
        for entry in json.loads(arguments.database.read_bytes())
        if re.search(arguments.regex, entry["file"])
        and (file := Path(entry["directory"], entry["file"])).is_file()
        and file.stat().st_size
    ]
    entries.sort(key=lambda entry: entry["file"])
    print(json.dumps(random.Random(1).sample(entries, arguments.count)))


if __name__ == "__main__":
    main()
