"""Indexes C, C++ and CUDA with libclang.

In a worker, `parse_task` runs clang and `extractor` collects the facts of each file (its symbols,
references and includes), with `symbols`, `file_facts`, `details` and `variant_cache`. In the main
process, `search_path` follows clang's include searches, `device_pass` selects the CUDA units to
parse a second time, and `pch/` lets units share the parsing of their headers.
"""

EXTRACTOR_VERSION = 2
"""Raise this with every change that gives other facts for the same code. The next build then parses
every unit again, and queries use the old facts until then."""
