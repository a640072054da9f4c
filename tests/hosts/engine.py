"""As much of the Docker Engine API as the real client needs for `inspect` and `exec`.

A container is a sandbox.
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


class Engine(ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.containers = {}
        self.execs = []
        self._directory = tempfile.TemporaryDirectory(dir="/tmp")  # A socket's path must be short.
        super().__init__(f"{self._directory.name}/socket", _Handler)
        threading.Thread(target=self.serve_forever, args=[0.02]).start()

    def run(self, name, *mounts, image="a" * 64):
        self.containers[name] = {
            "Id": name,
            "Image": f"sha256:{image}",
            "State": {"Running": True, "Paused": False},
            "Config": {"Image": "builder:1", "Tty": False},
            "Mounts": [
                {"Type": "bind", "Source": str(here), "Destination": there, "RW": True}
                for here, there in mounts
            ],
        }
        return self.containers[name]["State"]

    def stop(self):
        self.shutdown()
        self.server_close()
        self._directory.cleanup()


class _Handler(BaseHTTPRequestHandler):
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
            self._start(self.server.execs[int(name)])

    def log_message(self, *_):
        pass

    def _start(self, request):
        self.close_connection = True
        self.wfile.write(b"HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n")
        listed = self.server.containers[request["container"]]["Mounts"]
        words = self.server.sandbox.words([(m["Source"], m["Destination"]) for m in listed])
        words += ["chroot", f"--userspec={request['User']}", "/"] if request["User"] else []
        with subprocess.Popen(
            [*words, *request["Cmd"]],
            bufsize=0,
            stdin=subprocess.PIPE if request["AttachStdin"] else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            if process.stdin:
                threading.Thread(target=self._feed, args=[process.stdin], daemon=True).start()
            while chunk := os.read(process.stdout.fileno(), 2**16):
                with suppress(OSError):
                    self.wfile.write(struct.pack(">BxxxL", 1, len(chunk)) + chunk)
        request["status"] = process.returncode

    def _feed(self, pipe):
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
