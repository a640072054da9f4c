"""A loopback HTTP server for files and git repositories, which can simulate network faults."""

import base64
import os
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class Server(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = root
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.ranges = []
        self.faults = {}
        """Maps a substring of a path to a list with one fault, or None, per matching request.

        Before the reply: "silence" hangs, "drop" disconnects, and "busy" answers 503. Halfway
        through the reply: "half" disconnects, "stall" hangs, and "pause" waits for `resume` and
        then goes on. "wrong bytes" corrupts the end.
        """
        self.login = None
        self.has_smart_protocol = True
        self.is_stalling = threading.Event()
        self.resume = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def next_fault(self, path):
        queues = (queue for text, queue in self.faults.items() if text in path and queue)
        return next(queues, [None]).pop(0)

    def close(self):
        self.resume.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        fault = self.server.next_fault(self.path)
        if fault == "silence":
            self._stall()
        if fault in ("silence", "drop"):
            return
        status, headers, content = (503, {}, b"") if fault == "busy" else self._build_response(body)
        if fault == "wrong bytes":
            content = content[:-40] + bytes(40)
        half = len(content) // 2
        with suppress(OSError):
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content[:half])
            if fault in ("stall", "pause"):
                self._stall()
            if fault not in ("stall", "half"):
                self.wfile.write(content[half:])

    do_POST = do_GET

    def _stall(self):
        self.server.is_stalling.set()
        self.server.resume.wait()

    def _build_response(self, body):
        address = urlsplit(self.path)
        if self.server.login:
            secret = base64.b64encode(self.server.login.encode()).decode()
            if self.headers.get("Authorization") != f"Basic {secret}":
                return 401, {"WWW-Authenticate": 'Basic realm="test"'}, b""
        if "git-upload-pack" in self.path and self.server.has_smart_protocol:
            return self._run_git_backend(address, body)
        file = self.server.root / unquote(address.path).lstrip("/")
        if not file.is_file():
            return 404, {}, b""
        if wanted := self.headers.get("Range"):
            self.server.ranges.append(wanted)
            return 206, {}, file.read_bytes()[int(wanted[6:-1]) :]
        return 200, {}, file.read_bytes()

    def _run_git_backend(self, address, body):
        variables = {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "PATH_INFO": address.path,
            "QUERY_STRING": address.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        command = ["git", "http-backend"]
        output = subprocess.run(
            command, input=body, env=os.environ | variables, capture_output=True
        )
        head, _, content = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, content

    def log_message(self, *arguments):
        pass
