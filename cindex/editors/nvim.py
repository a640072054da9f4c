"""Sets up Neovim: writes a `.nvim.lua` that starts clangd, `cindex lsp` and `cindex watch`."""

import os
from collections.abc import Iterable
from string import Template

from cindex.context import Context
from cindex.editors.changes import EditorChanges
from cindex.editors.programs import CLANGD_OPTIONS, cindex_command, clangd_path

_LUA_TEMPLATE = Template("""\
do
  local root = $root
  local clangd = { name = "clangd", cmd = $clangd, root_dir = root }
  local languages = { "c", "cpp", "cuda" }
  vim.filetype.add({ extension = { cu = "cuda", cuh = "cuda" } })
  if vim.lsp.config then -- Neovim 0.11 extends your own "clangd" config, so only one starts.
    vim.lsp.config("clangd", vim.tbl_extend("force", clangd, { filetypes = languages }))
    vim.lsp.enable("clangd")
  else
    vim.api.nvim_create_autocmd("FileType", {
      pattern = languages,
      callback = function() vim.lsp.start(clangd) end,
    })
  end
  -- Before 0.11, one server's references replace another's, so C++ files are left to clangd.
  local served = vim.list_extend({ "python", "yaml" }, vim.lsp.config and languages or {})
  vim.api.nvim_create_autocmd("FileType", {
    pattern = served,
    callback = function(event)
      if vim.bo[event.buf].buftype == "" then
        vim.lsp.start({ name = "cindex", cmd = $lsp, root_dir = root }, { bufnr = event.buf })
      end
    end,
  })
  vim.fn.jobstart($watch)
end
""")


def set_up(context: Context, changes: EditorChanges) -> str:
    """Add the Lua code to `changes`, and return the instructions for the user."""
    root = str(context.workspace.root)
    if not (clangd := clangd_path(context)):
        context.report.warn("clangd was not found: install it, or name it with --clangd PATH")
    code = _LUA_TEMPLATE.substitute(
        root=_lua_string(root),
        clangd=_lua_list([clangd or "clangd", *CLANGD_OPTIONS, f"--compile-commands-dir={root}"]),
        lsp=_lua_list([*cindex_command(), "-C", root, "lsp"]),
        watch=_lua_list([*cindex_command(), "-C", root, "watch"]),
    )
    changes.merge_lua(".nvim.lua", code)
    return "Next: put `vim.o.exrc = true` in your init.lua, start nvim here, and :trust .nvim.lua"


def _lua_list(strings: Iterable[str]) -> str:
    return "{ " + ", ".join(map(_lua_string, strings)) + " }"


def _lua_string(text: str) -> str:
    def escape(character: str) -> str:
        if character.isprintable() and character not in '"\\':
            return character
        return "".join(f"\\{byte:03}" for byte in os.fsencode(character))

    return '"' + "".join(map(escape, text)) + '"'
