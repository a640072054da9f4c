"""Serves the part of the Docker Engine API that the real client needs for `inspect` and `exec`.

Commands that are sent to a container run in a bubblewrap sandbox.
"""

import json
import os
import re
import struct
import subprocess
import tempfile
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer


class FakeDockerEngine(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.containers = {}
        self.execs = []
        self._directory = tempfile.TemporaryDirectory(dir="/tmp")  # A socket's path must be short.
        super().__init__(f"{self._directory.name}/socket", _DockerApiHandler)
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def add_container(self, name, *mounts, image="a" * 64):
        """Add a running container, and return its state, which a test may change."""
        self.containers[name] = {
            "Id": name,
            "Image": f"sha256:{image}",
            "State": {"Running": True, "Paused": False},
            "Config": {"Image": "builder:1", "Tty": False},
            "Mounts": [
                {"Type": "bind", "Source": str(local), "Destination": remote, "RW": True}
                for local, remote in mounts
            ],
        }
        return self.containers[name]["State"]

    def stop(self):
        self.shutdown()
        self.server_close()
        self._directory.cleanup()


class _DockerApiHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_HEAD(self):
        self._reply(200)

    def do_GET(self):
        kind, name = re.search(r"/(containers|exec)/([^/]+)/json", self.path).groups()
        if kind == "exec":
            self._reply(200, {"ExitCode": self.server.execs[int(name)]["status"]})
        elif name in self.server.containers:
            self._reply(200, self.server.containers[name])
        else:
            self._reply(404, {"message": f"No such container: {name}"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, name = re.search(r"/(containers|exec)/([^/]+)/", self.path).groups()
        if kind == "containers":
            self.server.execs.append({**body, "container": name, "status": 0})
            self._reply(201, {"Id": str(len(self.server.execs) - 1)})
        else:
            self._start_exec(self.server.execs[int(name)])

    def log_message(self, *_):
        pass

    def _start_exec(self, request):
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
        mounts = self.server.containers[request["container"]]["Mounts"]
        command = self.server.sandbox.command([(m["Source"], m["Destination"]) for m in mounts])
        command += ["chroot", f"--userspec={request['User']}", "/"] if request["User"] else []
        with subprocess.Popen(
            [*command, *request["Cmd"]],
            bufsize=0,
            stdin=subprocess.PIPE if request["AttachStdin"] else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            if process.stdin:
                threading.Thread(
                    target=self._forward_stdin, args=[process.stdin], daemon=True
                ).start()
            while chunk := os.read(process.stdout.fileno(), 2**16):
                with suppress(OSError):
                    self.wfile.write(struct.pack(">BxxxL", 1, len(chunk)) + chunk)
        request["status"] = process.returncode

    def _forward_stdin(self, pipe):
        with suppress(OSError, ValueError), pipe:
            while chunk := self.connection.recv(2**16):
                pipe.write(chunk)

    def _reply(self, status, body=None):
        content = json.dumps(body).encode() if body else b""
        self.send_response(status)
        self.send_header("Api-Version", "1.44")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
