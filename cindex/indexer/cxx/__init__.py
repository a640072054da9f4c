"""Indexes C, C++ and CUDA with libclang.

In a worker, `parse_task` runs clang and `extractor` collects the facts of each file (its symbols,
references and includes), with `symbols`, `unit_files`, `file_facts`, `details` and `variant_cache`.
Most facts come from libclang's indexer, and these modules add what that leaves out:

- `ast_walk` records implicit calls and the references in instantiations. It relies on `uses`,
  `special_members`, `forwarding` and `templates`.
- `unreported_names`, `attributes` and `macro_mentions` record names that are written in the code.
- `accesses` tells reads from writes.
- `unresolved_calls` records the calls that have errors.

A parse opens files through `file_system`, as a cluster's worker has them in another place.

In the main process, `search_path` follows clang's include searches, `device_pass` selects the CUDA
units to parse a second time, and `pch/` lets units share the parsing of their headers.
"""

EXTRACTOR_VERSION = 5
"""Raise this with every change that gives other facts for the same code. The next build then parses
every unit again, and queries use the old facts until then."""
