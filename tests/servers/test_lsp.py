"""`cindex lsp`, driven by a headless Neovim, by cindex's VS Code extension, and directly."""

import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from editors import samples
from support import CINDEX, need

from cindex.editors.vscode.extension import pack_extension

INIT_LUA = """
vim.o.exrc = true
local setup = vim.fn.bufadd(".nvim.lua")
vim.fn.bufload(setup)
vim.secure.trust({ action = "allow", bufnr = setup })
vim.fn.jobstart = function() end -- The test needs no watcher.
vim.lsp.enable = function() end -- Nor clangd.
"""
ROUND_TRIP_LUA = """
local function wait(condition) assert(vim.wait(120000, condition, 10), "timed out") end
local function wait_for_server()
  wait(function() return #vim.lsp.get_clients({ bufnr = 0, name = "cindex" }) > 0 end)
end
local function cursor()
  return { vim.fn.expand("%:."), vim.fn.line("."), vim.fn.expand("<cword>") }
end
local seen = {}

vim.cmd.edit("use.py")
wait_for_server()
vim.fn.append(0, { "# Two lines", "# that are not saved." })
vim.fn.search("twice")
local source = vim.api.nvim_get_current_buf()
vim.lsp.buf.hover()
wait(function() return vim.b[source].lsp_floating_preview ~= nil end)
local hover = vim.api.nvim_win_get_buf(vim.b[source].lsp_floating_preview)
seen.hover = table.concat(vim.api.nvim_buf_get_lines(hover, 0, -1, true), "\\n")

vim.lsp.buf.implementation()
wait(function() return vim.fn.expand("%:t") ~= "use.py" end)
seen.kernel = cursor()

wait_for_server()
vim.lsp.buf.references()
wait(function() return #vim.fn.getqflist() > 0 end)
seen.reference_count = #vim.fn.getqflist()
vim.cmd.cfirst()
seen.caller = cursor()
io.write(vim.json.encode(seen))
"""


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    root = tmp_path_factory.mktemp("lsp").resolve() / f"{samples.NAME_WITH_QUOTES} é"
    return samples.indexed_operators(root)


def test_neovim_goes_from_a_python_call_to_its_kernel_and_back(indexed, tmp_path):
    nvim = need("nvim")
    indexed.run("ide", "nvim")
    (init := tmp_path / "nvim/init.lua").parent.mkdir()
    init.write_text(INIT_LUA)
    (tmp_path / "trip.lua").write_text(ROUND_TRIP_LUA)
    finished = subprocess.run(
        [nvim, "--headless", "-n", "-i", "NONE", "-S", tmp_path / "trip.lua", "-c", "quitall!"],
        env={**os.environ, "XDG_CONFIG_HOME": str(tmp_path)},
        cwd=indexed.root,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert finished.stdout, finished.stderr
    seen = json.loads(finished.stdout)
    assert "ops::Twice" in seen["hover"] and "csrc/ops.cpp:7" in seen["hover"]
    assert seen["kernel"] == ["csrc/ops.cpp", 7, "Twice"]
    assert (seen["caller"], seen["reference_count"]) == (["use.py", 4, "twice"], 1)


def test_the_vscode_extension_goes_to_the_kernel_and_back(indexed, tmp_path):
    node = need("node")
    with zipfile.ZipFile(pack_extension()[0]) as package:
        package.extractall(tmp_path)
    host = Path(__file__).with_name("extension_host.js")
    finished = subprocess.run(
        [node, host, tmp_path / "extension", indexed.root],
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert (finished.returncode, finished.stderr) == (0, "")
    seen = json.loads(finished.stdout)
    assert seen["kernels"] == [["csrc/ops.cpp", 6, 20, 6, 25]]
    assert "ops::Twice" in seen["hover"]
    assert seen["callers"] == [["use.py", 2, 24, 2, 29]]
    assert seen["hoverOnPrint"] is None


class Client:
    """Talks to `cindex lsp`, and collects the messages that it shows."""

    def __init__(self, process):
        self.process, self.shown = process, []
        self.request("initialize", capabilities={})

    def notify(self, method, **fields):
        body = json.dumps({"jsonrpc": "2.0", "method": method, **fields}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method, **params):
        self.notify(method, id=1, params=params or None)
        while "id" not in (message := self._read()):
            self.shown.append(message["params"]["message"])
        return message["result"]

    def ask(self, method, uri, line, character):
        position = {"line": line, "character": character}
        return self.request(f"textDocument/{method}", textDocument={"uri": uri}, position=position)

    def _read(self):
        length = int(self.process.stdout.readline().split(b":")[1])
        while self.process.stdout.readline().strip():
            pass
        return json.loads(self.process.stdout.read(length))


def test_a_missing_index_is_reported_once_and_a_later_index_is_used(indexed, project):
    project.write(samples.OPERATORS)
    uri = (project.root / "use.py").as_uri()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*CINDEX, "-C", project.root, "lsp", "--stdio"], **pipes) as process:
        client = Client(process)
        assert client.ask("hover", uri, 2, 12) is None
        assert client.ask("implementation", uri, 2, 12) is None
        (message,) = client.shown
        assert "has no index yet. Run `cindex build`" in message

        shutil.copytree(indexed.root / ".cindex", project.root / ".cindex", symlinks=True)
        contents = client.ask("hover", uri, 2, 12)["contents"]
        assert contents["kind"] == "plaintext" and "ops::Negate" in contents["value"]
        kernel_uri = (project.root / "csrc/ops.cpp").as_uri()
        assert client.ask("hover", kernel_uri, 2, 30) is None  # That is clangd's job.
        assert client.ask("hover", uri, 3, 6) is None  # And `only_python` is the Python server's.
        for unknown in ("untitled:a.py", f"{uri}.gone.py", Path(__file__).as_uri()):
            assert client.ask("implementation", unknown, 2, 2) is None
        assert client.shown == [message]

        with (project.root / "use.py").open("a") as file:
            file.write("# Saved, but not indexed.\n")
        assert client.ask("implementation", uri, 2, 12)[0]["uri"] == kernel_uri
        assert "use.py has changed since the last build" in client.shown[-1]

        client.request("shutdown")
        client.notify("exit")
        assert (process.wait(60), process.stderr.read()) == (0, b"")
