"""Open a checkout's files in clangd, as an editor does, and report those with errors.

    python benchmarks/clangd_opens.py CHECKOUT [--headers | --sources] [--sample N] [FILE...]

Run `cindex build` first. Exits with 1 if fewer than --required percent are clean.
"""

import argparse
import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

ERROR = 1
Message = dict[str, Any]


class Clangd:
    """`clangd --check` can miss a broken CUDA parse, so this speaks the protocol."""

    def __init__(self, program: str, root: Path) -> None:
        options = ["--background-index=false", "--enable-config=false", "--clang-tidy=false"]
        self._process = subprocess.Popen(
            [program, *options, f"--compile-commands-dir={root}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._send(id=1, method="initialize", params={"rootUri": root.as_uri(), "capabilities": {}})

    def errors_in(self, file: Path) -> list[str]:
        document = {"uri": file.as_uri()}
        text = file.read_text("utf-8-sig", errors="replace")
        opened = {**document, "languageId": "cpp", "version": 1, "text": text}
        self._send(method="textDocument/didOpen", params={"textDocument": opened})
        self._send(id=3, method="textDocument/documentSymbol", params={"textDocument": document})
        diagnostics = symbols = None
        while diagnostics is None or symbols is None:
            message = self._receive()
            if message.get("method") == "textDocument/publishDiagnostics":
                diagnostics = message["params"]["diagnostics"]
            elif message.get("id") == 3:
                symbols = message
                if "error" in message:  # No syntax tree at all.
                    return [message["error"]["message"]]
        return [
            f"{each['range']['start']['line'] + 1}: {each['message'].splitlines()[0]}"
            for each in diagnostics
            if each["severity"] == ERROR
        ]

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError):
            self._process.communicate()

    def _send(self, **message: object) -> None:
        assert self._process.stdin
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self) -> Message:
        assert self._process.stdout
        header = self._process.stdout.readline()
        if not header:
            raise BrokenPipeError
        self._process.stdout.readline()
        message: Message = json.loads(self._process.stdout.read(int(header.split(b":")[1])))
        return message


def errors_in(program: str, root: Path, file: Path) -> list[str]:
    if not file.is_file():
        return ["there is no such file"]
    try:
        with closing(Clangd(program, root)) as clangd:
            return clangd.errors_in(file)
    except BrokenPipeError:
        return ["clangd crashed"]


def indexed_files(root: Path, *, headers: bool, sources: bool) -> list[Path]:
    entries = json.loads((root / "compile_commands.json").read_bytes())
    files = {Path(entry["directory"], entry["file"]) for entry in entries}
    is_source = {file: file.suffix in (".c", ".cc", ".cpp", ".cxx", ".cu") for file in files}
    return sorted(file for file in files if (sources if is_source[file] else headers))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("files", type=Path, nargs="*", help="from the checkout; default: all")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--headers", action="store_true", help="only headers")
    kinds.add_argument("--sources", action="store_true", help="only sources")
    parser.add_argument("--sample", type=int, metavar="N", help="only N files, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--required", type=float, default=100, metavar="PERCENT")
    parser.add_argument("--clangd", default="clangd-22", metavar="PROGRAM")
    parser.add_argument("-j", "--jobs", type=int, default=1)
    arguments = parser.parse_intermixed_args()

    root = arguments.checkout.resolve()
    files = [root / file for file in arguments.files] or indexed_files(
        root, headers=not arguments.sources, sources=not arguments.headers
    )
    if arguments.sample and arguments.sample < len(files):
        files = sorted(random.Random(arguments.seed).sample(files, arguments.sample))
    if not files:
        parser.error("there is no file to open")

    clean = 0
    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = pool.map(lambda file: errors_in(arguments.clangd, root, file), files)
        for file, errors in zip(files, results, strict=True):
            clean += not errors
            if errors:
                print(f"{file}:{errors[0]} ({len(errors)} in all)", flush=True)
    share = 100 * clean / len(files)
    print(f"{clean} of {len(files)} files open without an error ({share:.1f}%)")
    return int(share < arguments.required)


if __name__ == "__main__":
    sys.exit(main())
