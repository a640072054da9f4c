"""Reading what the far side and the engine print, when it is odd."""

import pytest
from support import write_script

from cindex.base.errors import CindexError
from cindex.hosts.remote.listing import File, parse_files
from cindex.hosts.transports.container import Container


@pytest.mark.parametrize("damaged", ["", "f 1$ 17 a", "f 12 170\xe90.5 a"])
def test_a_damaged_record_of_a_listing_is_dropped(damaged):
    assert parse_files(f"{damaged}\0\0f 3 1.5 b\0\0") == {"b": File("f", 3, 1_500_000_000)}


def test_a_mount_point_may_hold_what_python_takes_for_a_line_end(project, sandbox, connect):
    host = connect(exec_prefix=sandbox.prefix((project.root, "/a\fb\u2028c")))
    assert host.to_remote(str(project.root)) == "/a\fb\u2028c"


@pytest.mark.parametrize(
    "part", ['"Config": 1', '"Mounts": 1', '"Mounts": [[]]', '"Mounts": [{"Destination": null}]']
)
def test_an_engine_that_describes_no_container(part, programs, monkeypatch):
    write_script(programs / "docker", f"""echo '[{{"State": {{"Running": true}}, {part}}}]'""")
    monkeypatch.setenv("PATH", str(programs))
    with pytest.raises(CindexError, match="describes no container"):
        Container("dev", timeout=60).open()
