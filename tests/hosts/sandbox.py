"""A remote host for tests: a bubblewrap sandbox with the local /usr and its own /opt and /home."""

import os
import pwd
import shlex
import socket
import subprocess

from support import need, wait_until

PATH = "/opt/sdk/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin"


class Sandbox:
    def __init__(self, directory):
        self.directory = directory
        self.hidden_programs = []
        """Programs in /usr/bin that are missing in the sandbox."""
        self.write("/usr/local/include/remote_only.h", "int remote_only(void);\n")
        self.write("/opt/sdk/include/sdk.h", "int sdk_open(void);\n")
        self.path("/home").mkdir()

    def path(self, remote):
        """The local path of a file that only the sandbox has."""
        return self.directory / remote.lstrip("/")

    def write(self, remote, text, mode=0o644):
        self.path(remote).parent.mkdir(parents=True, exist_ok=True)
        self.path(remote).write_text(text)
        self.path(remote).chmod(mode)

    def command(self, mounts=(), network=False):
        """`mounts` holds (local, remote), or (local, remote, "ro")."""
        command = [need("bwrap"), "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc"]
        for name in ("/bin", "/sbin", "/lib", "/lib64"):
            if os.path.islink(name):
                command += ["--symlink", os.readlink(name), name]
            else:
                command += ["--ro-bind-try", name, name]
        command += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/usr/local"]
        for remote in ("/usr/local/include", "/opt", "/home"):
            command += ["--bind", str(self.path(remote)), remote]
        for program in self.hidden_programs:
            command += ["--ro-bind-try", "/dev/null", f"/usr/bin/{program}"]
        for local, remote, *read_only in mounts:
            command += ["--ro-bind" if read_only else "--bind", str(local), remote]
        command += ["--clearenv", "--setenv", "PATH", PATH, "--setenv", "HOME", "/home"]
        return command + ([] if network else ["--unshare-net"])

    def prefix(self, *mounts):
        """The value of --exec that enters the sandbox."""
        return shlex.join(self.command(mounts))


class Sshd:
    """An SSH server in the sandbox. It sees the test's directories only if they are mounted."""

    def __init__(self, sandbox, directory, mounts=()):
        directory.mkdir()
        self.log = directory / "log"
        self.user = pwd.getpwuid(os.getuid()).pw_name
        for key in ("host", "user"):
            generate = [need("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", directory / key]
            subprocess.run(generate, check=True)
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.port = unused.getsockname()[1]
        (directory / "passwd").write_text(
            f"{self.user}:*:{os.getuid()}:{os.getgid()}::/home:/bin/sh\nsshd:*:65533:65533::/:\n"
        )
        (directory / "server").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey /ssh/host\nPidFile none\n"
            "StrictModes no\n"
            f"AuthorizedKeysFile /ssh/user.pub\nPasswordAuthentication no\nSetEnv PATH={PATH}\n"
        )
        self.config = directory / "client"
        self.config.write_text(
            f"Host devbox\nPort {self.port}\nUser {self.user}\n"
            f"Host *\nHostName 127.0.0.1\nIdentityFile {directory}/user\nIdentitiesOnly yes\n"
            "IdentityAgent none\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\n"
        )
        mounts = [*mounts, (directory, "/ssh"), (directory / "passwd", "/etc/passwd")]
        isolation = ["--dir", "/run/sshd", "--unshare-pid", "--die-with-parent"]
        server = [need("sshd", "/usr/sbin/sshd"), "-D", "-e", "-f", "/ssh/server"]
        with self.log.open("wb") as log:
            command = [*sandbox.command(mounts, network=True), *isolation, *server]
            self._process = subprocess.Popen(command, stderr=log)
        wait_until(lambda: "listening" in self.log.read_text() or self._process.poll())
        assert self._process.poll() is None, self.log.read_text()

    def stop(self):
        """Kill the server and its open connections."""
        self._process.kill()
        self._process.wait()
