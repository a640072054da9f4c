"""Fetching one version of a repository over the network, with the user's git settings."""

import os
import re
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from cindex.deps import git
from cindex.deps.cache.store import Target
from cindex.deps.git.clones import Clone, find_ref
from cindex.deps.model import Unavailable
from cindex.deps.network import Interrupted, Network, Unreachable

_NO_ANSWER = re.compile(
    "Could not resolve|Failed to connect|Couldn't connect|Connection refused|timed out"
    "|is unreachable|No route to host"
)
_WORTH_A_RETRY = re.compile(
    "RPC failed|early EOF|unexpected disconnect|hung up|[Cc]onnection (reset|closed)|Empty reply"
    r"|Recv failure|Send failure|transfer closed|bytes (remaining|missing)|error: (5\d\d|429|408)"
    "|index-pack|handshake|TLS connection|HTTP/2 stream|bad line length|expected flush"
)


def fetch(url: str, pin: str, scratch: Path, network: Network) -> tuple[Clone, Target]:
    """Bring a pin into a new repository in `scratch`: without history, if the server allows."""
    scratch.mkdir()
    # The user's `insteadOf` may lead to another host, or to a directory.
    address = git.ask(scratch, "ls-remote", "--get-url", "--", url) or url

    def run(arguments: list[str], silence: float, if_silent: type[Unavailable]) -> str:
        return network.attempt(
            address, lambda: _talk(scratch, arguments, network, silence, if_silent)
        )

    listing = ["ls-remote", "--", url, "HEAD", "refs/heads/*", "refs/tags/*"]
    lines = run([*listing, *[pin] * pin.startswith("refs/")], network.timeout, Unreachable)
    refs = {name: id for id, _, name in (line.partition("\t") for line in lines.splitlines())}
    peeled = refs | {name[:-3]: id for name, id in refs.items() if name.endswith("^{}")}
    target = Target(pin) if git.is_commit(pin) else find_ref(peeled, pin)
    if not refs or not (target or git.may_be_commit(pin)):
        raise Unavailable(f"it has no tag or branch {pin}")

    git.init(scratch, next(iter(refs.values())), "--bare", "--template=")
    transfer = ["-c", "fetch.unpackLimit=1", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]
    transfer += ["fetch", "--progress", "--no-tags", "--no-recurse-submodules"]
    clone = Clone(scratch, scratch)
    if target:
        tags = [n for n in refs if n.startswith("refs/tags/") and peeled[n] == target.commit]
        wanted = [target.ref or target.commit, *(f"+{n}:{n}" for n in tags if "^" not in n)]
        try:
            run([*transfer, "--depth=1", "--", url, *wanted], network.patience, Interrupted)
        except (Interrupted, Unreachable):
            raise
        except Unavailable:
            pass  # Some servers give neither a commit by its hash nor a shallow history.
    if not clone.commit(target.commit if target else pin):
        everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        run([*transfer, "--", url, *everything], network.patience, Interrupted)
    if commit := clone.commit(target.commit if target else pin):
        return clone, target or Target(commit)
    raise Unavailable(f"it has no commit {pin}")


def _talk(
    directory: Path,
    arguments: list[str],
    network: Network,
    silence: float,
    if_silent: type[Unavailable],
) -> str:
    """Run git for as long as it shows signs of life, since a slow transfer is not a dead one."""
    # ls-remote shows no progress, but can be made to trace what arrives.
    tracing = {"GIT_TRACE_PACKET": "1"} if "ls-remote" in arguments else {}
    # The limit on speed ends a git whose cindex was killed.
    settings = ["protocol.ext.allow=never", "http.lowSpeedLimit=1", "http.lowSpeedTime=600"]
    command = ["git", "--git-dir=.", *(word for each in settings for word in ("-c", each))]
    command += arguments
    with subprocess.Popen(
        command,
        cwd=directory,
        env=git.environment() | tracing,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # Leaves ssh no terminal to ask on.
    ) as process:
        try:
            streams = _listen(process, network, silence)
        except BaseException:
            _end(process)
            raise
        if streams is None:
            _end(process)
            raise if_silent(f"no answer for {silence:g} s")
    output, errors = streams
    if process.returncode == 0:
        return output
    errors = "\n".join(line for line in errors.splitlines() if " packet: " not in line)
    if _NO_ANSWER.search(errors):
        raise Unreachable(git.complaint(errors))
    raise (Interrupted if _WORTH_A_RETRY.search(errors) else Unavailable)(git.complaint(errors))


def _listen(
    process: subprocess.Popen[bytes], network: Network, silence: float
) -> tuple[str, str] | None:
    """stdout and stderr, or None if both fell silent."""
    output, errors = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        for pipe, received in ((process.stdout, output), (process.stderr, errors)):
            assert pipe
            pipes.register(pipe, selectors.EVENT_READ, received)
        last_sign = time.monotonic()
        while pipes.get_map():
            network.check_cancelled()
            ready = pipes.select(0.2)
            if not ready and process.poll() is not None:
                break  # A credential helper's daemon or ssh's master may keep the pipes open.
            for key, _ in ready:
                if block := os.read(key.fd, 1 << 16):
                    key.data.extend(block)
                    last_sign = time.monotonic()
                else:
                    pipes.unregister(key.fileobj)
            if time.monotonic() - last_sign > silence:
                return None
    return os.fsdecode(bytes(output)), os.fsdecode(bytes(errors))


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGTERM)  # Unlike SIGKILL, lets git remove its lock files.
