"""The cached results that stand in for an unreachable host."""

import json
import shutil

from cindex.hosts.remote.probe_cache import systems_directory


def test_results_are_stored_privately_in_format_1_and_answer_offline(project, sandbox, connect):
    prefix = sandbox.prefix((project.root, "/src"))
    host = connect(exec_prefix=prefix)
    result, identity = host.probe(["printf", r"\377"]), host.identity
    host.stop()

    files = (systems_directory() / "checkouts").glob("*.json")
    [file] = [each for each in files if json.loads(each.read_text())["root"] == str(project.root)]
    stored = json.loads(file.read_text())
    assert file.stat().st_mode & 0o777 == 0o600
    assert (stored["version"], list(stored["answers"].values())) == (1, [[0, "\udcff"]])
    keys = {"system", "folders", "own", "is_copy", "environment", "additions"}
    assert stored["layout"].keys() == keys

    shutil.rmtree(sandbox.directory)
    assert not host.is_reachable
    assert (host.probe(["printf", r"\377"]), host.identity) == (result, identity)


def test_a_damaged_cache_is_replaced(project, sandbox, connect):
    host = connect(exec_prefix=sandbox.prefix((project.root, "/src")))
    host.require_reachable()
    host.stop()
    for file in (systems_directory() / "checkouts").glob("*.json"):
        stored = json.loads(file.read_text())
        if stored["root"] == str(project.root):
            file.write_text(json.dumps(stored | {"layout": None}))
    assert host.which("sh")
