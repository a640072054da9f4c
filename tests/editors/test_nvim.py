"""`cindex ide nvim`, checked in a headless Neovim."""

import subprocess

from editors import samples
from support import Project, need

INIT_LUA = """
vim.o.exrc = true
local setup = vim.fn.bufadd(".nvim.lua")
vim.fn.bufload(setup)
vim.secure.trust({ action = "allow", bufnr = setup })
"""
GO_TO_DEFINITION_LUA = """
vim.cmd.edit("main.cc")
vim.fn.cursor(2, 21)
vim.wait(120000, function()
  if #vim.lsp.get_clients({ bufnr = 0 }) > 0 and vim.fn.expand("%:t") == "main.cc" then
    vim.lsp.buf.definition()
  end
  return vim.fn.expand("%:t") ~= "main.cc"
end, 500)
io.write(vim.fn.expand("%:.") .. ":" .. vim.fn.line(".") .. " " .. vim.g.mine)
vim.cmd.quitall()
"""


def test_neovim_jumps_to_a_definition_in_a_file_that_was_never_opened(tmp_path):
    nvim, clangd = need("nvim"), need("clangd-22")
    project = Project(tmp_path.resolve() / f"{samples.NAME_WITH_QUOTES} é").write("""
        //- main.cc
        #include "answer.h"
        int main() { return answer(); }
        //- include/answer.h
        int answer();
        //- src/answer.cc
        #include "answer.h"

        int answer() { return 42; }
        //- .nvim.lua
        vim.g.mine = "kept"
        return true
    """)
    original_text = (project.root / ".nvim.lua").read_text()
    project.run("build", "--clangd", clangd)
    project.run("ide", "nvim")
    assert "Nothing to change" in project.run("ide", "nvim").stderr
    (tmp_path / "jump.lua").write_text(GO_TO_DEFINITION_LUA)
    (init := tmp_path / "xdg/nvim/init.lua").parent.mkdir(parents=True)
    init.write_text(INIT_LUA)
    arguments = [
        "env",
        f"XDG_CONFIG_HOME={init.parents[1]}",
        nvim,
        "--headless",
        "-S",
        tmp_path / "jump.lua",
    ]
    finished = subprocess.run(
        arguments, cwd=project.root, capture_output=True, text=True, timeout=180
    )
    assert finished.stdout == "src/answer.cc:3 kept", finished.stderr
    project.run("clean")
    assert (project.root / ".nvim.lua").read_text() == original_text
