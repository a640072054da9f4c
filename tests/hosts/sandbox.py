"""A far side: this machine's /usr in a bubblewrap sandbox, with directories that only it has."""

import os
import pwd
import shlex
import socket
import subprocess

from support import need, until

PATH = "/opt/sdk/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin"


class Sandbox:
    def __init__(self, directory):
        self.directory = directory
        self.hidden = []
        """Programs that it lacks."""
        self.write("/usr/local/include/far_local.h", "int far_local(void);\n")
        self.write("/opt/sdk/include/sdk.h", "int sdk_open(void);\n")
        self.path("/home").mkdir()

    def path(self, there):
        return self.directory / there.lstrip("/")

    def write(self, there, text, mode=0o644):
        self.path(there).parent.mkdir(parents=True, exist_ok=True)
        self.path(there).write_text(text)
        self.path(there).chmod(mode)

    def words(self, mounts=(), network=False):
        """`mounts` holds (ours, theirs), or (ours, theirs, "ro")."""
        words = [need("bwrap"), "--ro-bind", "/usr", "/usr", "--ro-bind", "/etc", "/etc"]
        for name in ("/bin", "/sbin", "/lib", "/lib64"):
            if os.path.islink(name):
                words += ["--symlink", os.readlink(name), name]
            else:
                words += ["--ro-bind-try", name, name]
        words += ["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--tmpfs", "/usr/local"]
        for there in ("/usr/local/include", "/opt", "/home"):
            words += ["--bind", str(self.path(there)), there]
        for program in self.hidden:
            words += ["--ro-bind-try", "/dev/null", f"/usr/bin/{program}"]
        for here, there, *read_only in mounts:
            words += ["--ro-bind" if read_only else "--bind", str(here), there]
        words += ["--clearenv", "--setenv", "PATH", PATH, "--setenv", "HOME", "/home"]
        return words + ([] if network else ["--unshare-net"])

    def prefix(self, *mounts):
        return shlex.join(self.words(mounts))


class Sshd:
    """It runs in a sandbox, and so sees none of the test's directories unless they are mounted."""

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
            f"Host far\nPort {self.port}\nUser {self.user}\n"
            f"Host *\nHostName 127.0.0.1\nIdentityFile {directory}/user\nIdentitiesOnly yes\n"
            "IdentityAgent none\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking no\n"
        )
        mounts = [*mounts, (directory, "/ssh"), (directory / "passwd", "/etc/passwd")]
        alone = ["--dir", "/run/sshd", "--unshare-pid", "--die-with-parent"]
        server = [need("sshd", "/usr/sbin/sshd"), "-D", "-e", "-f", "/ssh/server"]
        with self.log.open("wb") as log:
            command = [*sandbox.words(mounts, network=True), *alone, *server]
            self._process = subprocess.Popen(command, stderr=log)
        until(lambda: "listening" in self.log.read_text() or self._process.poll())
        assert self._process.poll() is None, self.log.read_text()

    def stop(self):
        """Its connections end with it."""
        self._process.kill()
        self._process.wait()
