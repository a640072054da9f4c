"""Brings up to date the facts of the files that clang does not parse.

Those are Python modules, the schemas of operators, and unindexed code with registrations.
"""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from cindex.base.files import content_digest, digest, file_stamp, read_regular_file
from cindex.base.state_files import dump_json
from cindex.compdb.paths.globs import source_glob_filter
from cindex.context import Context
from cindex.indexer import python
from cindex.indexer.invalidation import has_settled_timestamps
from cindex.indexer.python.modules import module_names
from cindex.libclang.pool import WorkerFailure
from cindex.model.operator_rules import OperatorRules, SchemaRule, TextRule
from cindex.model.python_facts import PYTHON
from cindex.model.symbols import CXX
from cindex.store import linked_files
from cindex.store.database import Store
from cindex.store.linked_facts import LinkedFacts, replace_linked_file
from cindex.store.linked_files import LinkedFile
from cindex.store.unindexed_code import files_with_unindexed_prefix

YAML = "yaml"
_FILES_PER_TASK = 40
_MAX_FILE_BYTES = 2**23  # Larger files hold generated data, and their AST would take gigabytes.


@dataclass(frozen=True)
class _Job:
    file: LinkedFile
    name: str = ""
    """The name of a module, or the relative path of a schema."""
    schemas: Sequence[SchemaRule] = ()
    text_rules: Sequence[TextRule] = ()
    wrappers: Sequence[str] = ()


def update_linked_files(
    context: Context, store: Store, rules: OperatorRules, python_files: list[str]
) -> None:
    stored = {each.path: each for each in linked_files.all_linked_files(store)}
    wanted = {job.file.path: job for job in _all_jobs(context, store, rules, python_files)}
    jobs = [job for path, job in wanted.items() if not _is_current(store, stored.get(path), job)]
    for path in stored.keys() - wanted.keys():
        linked_files.remove_linked_file(store, path)
    batches = [jobs[n : n + _FILES_PER_TASK] for n in range(0, len(jobs), _FILES_PER_TASK)]
    with context.report.progress("Indexing Python and schemas", len(batches), "batches") as advance:

        def record(batch: list[_Job], results: list[LinkedFacts] | WorkerFailure) -> None:
            if isinstance(results, WorkerFailure):  # Without a context, they are tried again.
                error = f"its worker {results.reason}"
                results = [LinkedFacts(j.file._replace(context="", error=error)) for j in batch]
            for facts in results:
                replace_linked_file(store, facts)
            advance()

        if len(batches) == 1:  # Starting a worker would take longer.
            record(jobs, _extract_all(jobs))
        else:
            context.pool.run_all((partial(_extract_all, b), partial(record, b)) for b in batches)


def _all_jobs(
    context: Context, store: Store, rules: OperatorRules, python_files: list[str]
) -> Iterator[_Job]:
    workspace = context.workspace
    is_excluded = source_glob_filter(workspace.root, context.settings.exclude)
    parts = python.EXTRACTOR_VERSION, rules.schemas, rules.text, rules.python_wrappers
    version = digest(dump_json(parts))
    for path, module in module_names(str(workspace.root), python_files).items():
        if not is_excluded(path) and not os.path.islink(path):
            file = LinkedFile(path, PYTHON, f"{version} {module}")
            yield _Job(file, module, wrappers=rules.python_wrappers)
    schemas: dict[str, list[SchemaRule]] = defaultdict(list)
    texts: dict[str, list[TextRule]] = defaultdict(list)
    for schema in rules.schemas:
        for found in {each for glob in schema.files for each in workspace.root.glob(glob)}:
            schemas[str(found)] += [schema] if found.is_file() else []
    for path, applying in sorted(schemas.items()):
        if applying:
            yield _Job(LinkedFile(path, YAML, version), workspace.relative(path), schemas=applying)
    for rule in rules.text:
        for path in {p for each in rule.names for p in files_with_unindexed_prefix(store, each)}:
            if path.endswith(tuple(rule.suffixes) or ""):
                texts[path].append(rule)
    for path, applying_to_text in texts.items():
        yield _Job(LinkedFile(path, CXX, version), text_rules=applying_to_text)


def _is_current(store: Store, stored: LinkedFile | None, job: _Job) -> bool:
    if not stored or stored.context != job.file.context:
        return False
    stamp = file_stamp(stored.path)
    if stamp and stamp == stored.stamp:
        return True
    if content_digest(stored.path) != stored.digest:
        return False
    if has_settled_timestamps(stored.path):
        linked_files.set_linked_stamp(store, stored.path, stamp)
    return True


def _extract_all(jobs: list[_Job]) -> list[LinkedFacts]:
    return list(map(_extract, jobs))


def _extract(job: _Job) -> LinkedFacts:
    file = job.file
    try:
        stamp = file_stamp(file.path) if has_settled_timestamps(file.path) else None
        content = read_regular_file(file.path)
        file = file._replace(digest=digest(content), stamp=stamp)
        if len(content) > _MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {_MAX_FILE_BYTES >> 20} MB")
        return _facts_in(content, job)._replace(file=file)
    except SyntaxError as error:
        problem = f"line {error.lineno or 1}: {error.msg}"
    except OSError as error:
        problem = str(error.strerror)
    except (ValueError, RecursionError, MemoryError) as error:
        problem = str(error) or "it is nested too deeply"
    return LinkedFacts(file._replace(error=problem.encode(errors="replace").decode()))


def _facts_in(content: bytes, job: _Job) -> LinkedFacts:
    """Imports late, because a build with nothing to do needs none of these."""
    if job.file.language == PYTHON:
        from cindex.indexer.python.extractor import PythonExtractor

        is_package = job.file.path.endswith("/__init__.py") and not job.name.endswith("__init__")
        extractor = PythonExtractor(content, job.name, is_package, job.wrappers)
        return LinkedFacts(job.file, names=extractor.names(), uses=extractor.uses())
    if job.file.language == YAML:
        from cindex.indexer.yaml.schemas import schema_links

        links = {link for rule in job.schemas for link in schema_links(content, job.name, rule)}
        return LinkedFacts(job.file, links)
    from cindex.indexer.text_registrations import text_links

    return LinkedFacts(job.file, text_links(content, job.text_rules))
