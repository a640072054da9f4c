"""Time exporting an index, and importing it into a copy in which three sources differ.

    python benchmarks/import_index.py CHECKOUT COPY

Run `cindex build` in CHECKOUT and `cindex build --no-index` in COPY first. The edits are undone.
"""

import argparse
import random
import tempfile
from contextlib import ExitStack
from pathlib import Path

from compare import append_declaration
from measure import cindex_json, measure_cindex, project_sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("copy", type=Path)
    arguments = parser.parse_args()
    copy = arguments.copy.resolve()
    with ExitStack() as undo:
        export = Path(undo.enter_context(tempfile.TemporaryDirectory()), "index")
        cost = measure_cindex(arguments.checkout.resolve(), "export", str(export))
        print(f"export {cost}, a file of {export.stat().st_size / 2**20:.1f} MB")
        for source in random.Random(0).sample(project_sources(copy), 3):
            append_declaration(source, undo)
        print(f"import {measure_cindex(copy, 'import', str(export))}")
        status = cindex_json(copy, "status")
        print("parsed {parsed_last_run}; {clean} of {units} clean".format(**status))


if __name__ == "__main__":
    main()
