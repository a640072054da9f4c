"""The lock on the checkout's copy on an SSH host."""

from cindex.hosts.remote.sync_lock import SyncLock


def test_a_symlink_at_the_lock_path_is_not_followed(tmp_path):
    (text := tmp_path / "text").write_text("the user's own")
    (lock := tmp_path / "lock").symlink_to(text)
    with SyncLock(lock, on_wait=list, on_takeover=list).hold():
        assert text.read_text() == "the user's own"
