"""The lock on a copy behind SSH."""

from cindex.hosts.remote.sync_lock import Turns


def test_a_link_in_the_locks_place_is_not_followed(tmp_path):
    (text := tmp_path / "text").write_text("the user's own")
    (lock := tmp_path / "lock").symlink_to(text)
    with Turns(lock, list, list).ours():
        assert text.read_text() == "the user's own"
