"""A minimal LSP client that drives clangd as an editor does. The tests use it too."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from resource import struct_rusage
from typing import Any

Message = dict[str, Any]

_CAPABILITIES = {
    "window": {"workDoneProgress": True},
    "textDocument": {
        "completion": {"completionItem": {"snippetSupport": True}},
        "references": {"container": True},
    },
}


class Clangd:
    def __init__(self, program: str, root: Path, *options: str) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (closed with the process)
        self._process = subprocess.Popen(
            [program, "--enable-config=false", "--clang-tidy=false", *options],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self.pid = self._process.pid
        self._last_request_id = 0
        self.is_indexed = False
        self._diagnostics: dict[str, list[Message]] = {}
        self.usage: struct_rusage | None = None
        """The resources that clangd used. Set when the `with` block ends."""
        response = self.request("initialize", rootUri=root.as_uri(), capabilities=_CAPABILITIES)
        self.capabilities: Message = response["capabilities"]
        self.notify("initialized")

    def __enter__(self) -> "Clangd":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        with suppress(ChildProcessError):
            self.usage = os.wait4(self._process.pid, 0)[2]
        with suppress(BrokenPipeError):
            self._process.communicate()
        self._log.close()

    def open(self, file: Path, text: str | None = None) -> list[Message]:
        """Open a file, and return its diagnostics."""
        text = file.read_text("utf-8-sig", errors="replace") if text is None else text
        document = {"uri": file.as_uri(), "languageId": "cpp", "version": 1, "text": text}
        self.notify("textDocument/didOpen", textDocument=document)
        self._read_until(lambda _: file.as_uri() in self._diagnostics)
        return self._diagnostics.pop(file.as_uri())

    def close(self, file: Path) -> None:
        self.notify("textDocument/didClose", textDocument={"uri": file.as_uri()})

    def wait_until_indexed(self) -> None:
        """Open a file first: only then does clangd start to index or to load shards."""
        if not self.is_indexed:
            self._read_until(lambda _: self.is_indexed)

    def request_at(self, method: str, file: Path, line: int, column: int, /, **more: object) -> Any:
        """Send a `textDocument` request about a position. Lines and columns count from 0."""
        return self.request(
            f"textDocument/{method}",
            textDocument={"uri": file.as_uri()},
            position={"line": line, "character": column},
            **more,
        )

    def request(self, method: str, **params: object) -> Any:
        """Return the result of a request, or None if clangd reports an error."""
        self._last_request_id += 1
        id = self._last_request_id
        self._send(id=id, method=method, params=params)
        response = self._read_until(lambda each: each.get("id") == id and "method" not in each)
        return response.get("result")

    def notify(self, method: str, **params: object) -> None:
        self._send(method=method, params=params)

    def indexed_units(self) -> list[str]:
        """Return the units that clangd indexed by itself, according to its log."""
        log = os.pread(self._log.fileno(), os.fstat(self._log.fileno()).st_size, 0)
        pattern = r"\] Indexed (?!c\S* standard library)(.*) \(\d+ symbols"
        return re.findall(pattern, os.fsdecode(log))

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _read_until(self, is_awaited: Callable[[Message], bool]) -> Message:
        assert self._process.stdout
        while header := self._process.stdout.readline():
            self._process.stdout.readline()
            message: Message = json.loads(self._process.stdout.read(int(header.split(b":")[1])))
            match message.get("method"):
                case "window/workDoneProgress/create":
                    self._send(id=message["id"], result=None)
                case "$/progress":
                    self.is_indexed = message["params"]["value"]["kind"] == "end"
                case "textDocument/publishDiagnostics":
                    self._diagnostics[message["params"]["uri"]] = message["params"]["diagnostics"]
            if is_awaited(message):
                return message
        raise BrokenPipeError("clangd has exited")
