"""Parsing unusual or malformed output from a remote host or a container engine."""

import pytest
from support import write_script

from cindex.base.errors import CindexError
from cindex.hosts.remote.file_listing import ListedFile, parse_listing
from cindex.hosts.transports.container import ContainerTransport


@pytest.mark.parametrize("damaged", ["", "f 1$ 17 a", "f 12 170\xe90.5 a"])
def test_a_damaged_record_of_a_listing_is_dropped(damaged):
    assert parse_listing(f"{damaged}\0\0f 3 1.5 b\0\0") == {"b": ListedFile("f", 3, 1_500_000_000)}


def test_a_mount_point_may_contain_unicode_line_separators(project, sandbox, connect):
    host = connect(exec_prefix=sandbox.prefix((project.root, "/a\fb\u2028c")))
    assert host.to_remote(str(project.root)) == "/a\fb\u2028c"


@pytest.mark.parametrize(
    "part", ['"Config": 1', '"Mounts": 1', '"Mounts": [[]]', '"Mounts": [{"Destination": null}]']
)
def test_malformed_inspect_output_is_reported(part, bin_directory, monkeypatch):
    write_script(bin_directory / "docker", f"""echo '[{{"State": {{"Running": true}}, {part}}}]'""")
    monkeypatch.setenv("PATH", str(bin_directory))
    with pytest.raises(CindexError, match="describes no container"):
        ContainerTransport("dev", timeout=60).open()
