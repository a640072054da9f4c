"""Fetches one version of a repository over the network, with the user's git configuration."""

import os
import re
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from cindex.deps.cache.store import ResolvedPin
from cindex.deps.git import is_commit_hash, may_be_commit_hash
from cindex.deps.git.clones import LocalClone, resolve_in_refs
from cindex.deps.git.local import git_environment, git_error_message, init_repository, try_git
from cindex.deps.model import FetchError
from cindex.deps.network import NetworkPolicy, ServerUnreachableError, TransferInterruptedError

_UNREACHABLE_MESSAGE = re.compile(
    "Could not resolve|Failed to connect|Couldn't connect|Connection refused|timed out"
    "|is unreachable|No route to host"
)
_TRANSIENT_MESSAGE = re.compile(
    "RPC failed|early EOF|unexpected disconnect|hung up|[Cc]onnection (reset|closed)|Empty reply"
    r"|Recv failure|Send failure|transfer closed|bytes (remaining|missing)|error: (5\d\d|429|408)"
    "|index-pack|handshake|TLS connection|HTTP/2 stream|bad line length|expected flush"
)
_GIT = [
    *("git", "--git-dir=.", "-c", "protocol.ext.allow=never"),
    # If cindex is killed, these settings still end a stalled transfer.
    *("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=600"),
]
_FETCH = [
    *("-c", "fetch.unpackLimit=1", "-c", "gc.auto=0", "-c", "maintenance.auto=false"),
    *("fetch", "--progress", "--no-tags", "--no-recurse-submodules"),
]


def fetch_from_remote(url: str, pin: str, clone: LocalClone, network: NetworkPolicy) -> ResolvedPin:
    """Creates `clone`, and fetches `pin` (a hash, tag or branch) without history if possible."""
    clone.path.mkdir()
    # The user's `insteadOf` rules may lead to another host, or to a local directory.
    real_url = try_git(clone.path, "ls-remote", "--get-url", "--", url) or url

    def run(*arguments: str) -> str:
        return network.run_with_retries(real_url, lambda: _run_git(clone.path, arguments, network))

    patterns = ["HEAD", "refs/heads/*", "refs/tags/*", *([pin] if pin.startswith("refs/") else [])]
    rows = (line.partition("\t") for line in run("ls-remote", "--", url, *patterns).splitlines())
    refs = {name: object_id for object_id, _, name in rows}
    # For an annotated tag, ls-remote lists the tag object under NAME and its commit under NAME^{}.
    commits = refs | {name.removesuffix("^{}"): refs[name] for name in refs if name.endswith("^{}")}
    resolved = ResolvedPin(pin) if is_commit_hash(pin) else resolve_in_refs(pin, commits)
    if not refs or not (resolved or may_be_commit_hash(pin)):
        raise FetchError(f"the repository has no tag or branch {pin}")
    sample_hash = next(iter(refs.values()))  # Its length tells SHA-1 from SHA-256.
    init_repository(clone.path, sample_hash, "--bare", "--template=")
    if resolved:
        tags = [name for name in refs if name.startswith("refs/tags/") and "^" not in name]
        tag_refspecs = [f"+{tag}:{tag}" for tag in tags if commits[tag] == resolved.commit]
        try:
            run(*_FETCH, "--depth=1", "--", url, resolved.ref or resolved.commit, *tag_refspecs)
        except (TransferInterruptedError, ServerUnreachableError):
            raise
        except FetchError:
            pass  # Some servers refuse shallow fetches, or fetches by hash.
    wanted = resolved.commit if resolved else pin
    if not clone.find_commit(wanted):
        run(*_FETCH, "--", url, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
    if commit := clone.find_commit(wanted):
        return resolved or ResolvedPin(commit)
    raise FetchError(f"the repository has no commit {pin}")


def _run_git(directory: Path, arguments: tuple[str, ...], network: NetworkPolicy) -> str:
    """Returns git's output. Only silence times out, so a slow transfer can finish."""
    is_first_contact = arguments[0] == "ls-remote"
    timeout = network.connect_timeout if is_first_contact else network.stall_timeout
    # ls-remote prints no progress, but it can trace the packets that arrive.
    tracing = {"GIT_TRACE_PACKET": "1"} if is_first_contact else {}
    with subprocess.Popen(
        [*_GIT, *arguments],
        cwd=directory,
        env=git_environment() | tracing,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # Leaves ssh no terminal to prompt on.
    ) as process:
        try:
            stdout, stderr = _read_output(process, network, timeout)
        except BaseException as error:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)  # Lets git remove its lock files.
            if not isinstance(error, TimeoutError):
                raise
            error_class = ServerUnreachableError if is_first_contact else TransferInterruptedError
            raise error_class(f"no answer for {timeout:g} s") from None
    if process.returncode == 0:
        return stdout
    stderr = "\n".join(line for line in stderr.splitlines() if " packet: " not in line)
    if _UNREACHABLE_MESSAGE.search(stderr):
        raise ServerUnreachableError(git_error_message(stderr))
    if _TRANSIENT_MESSAGE.search(stderr):
        raise TransferInterruptedError(git_error_message(stderr))
    raise FetchError(git_error_message(stderr))


def _read_output(
    process: subprocess.Popen[bytes], network: NetworkPolicy, timeout: float
) -> tuple[str, str]:
    """Returns stdout and stderr. Raises TimeoutError if both are silent for `timeout` seconds."""
    stdout, stderr = bytearray(), bytearray()
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        last_output_time = time.monotonic()
        while pipes.get_map():
            network.check_cancelled()
            ready = pipes.select(0.2)
            if not ready and process.poll() is not None:
                break  # A credential helper's daemon or an ssh master may keep the pipes open.
            for key, _ in ready:
                if block := os.read(key.fd, 1 << 16):
                    key.data.extend(block)
                    last_output_time = time.monotonic()
                else:
                    pipes.unregister(key.fileobj)
            if time.monotonic() - last_output_time > timeout:
                raise TimeoutError
    return os.fsdecode(bytes(stdout)), os.fsdecode(bytes(stderr))
