"""Neovim: a `.nvim.lua` that starts clangd and the watcher, and needs no plug-in."""

import os
from collections.abc import Iterable
from string import Template

from cindex.context import Context
from cindex.editors.files import EditorChanges
from cindex.editors.programs import CLANGD_OPTIONS, cindex_command, clangd_path

_BLOCK = Template("""\
do
  local root = $root
  local clangd = { name = "clangd", cmd = $clangd, root_dir = root }
  local languages = { "c", "cpp", "cuda" }
  vim.filetype.add({ extension = { cu = "cuda", cuh = "cuda" } })
  if vim.lsp.config then -- From 0.11. It adds to any set-up of that name, so only one starts.
    vim.lsp.config("clangd", vim.tbl_extend("force", clangd, { filetypes = languages }))
    vim.lsp.enable("clangd")
  else
    vim.api.nvim_create_autocmd("FileType", {
      pattern = languages,
      callback = function() vim.lsp.start(clangd) end,
    })
  end
  vim.fn.jobstart($watch)
end
""")


def set_up(context: Context, plan: EditorChanges) -> str:
    root, clangd = str(context.workspace.root), clangd_path(context)
    if not clangd:
        context.report.warn("there is no clangd here: install one, or name it with --clangd PATH")
    block = _BLOCK.substitute(
        root=_string(root),
        clangd=_list([clangd or "clangd", *CLANGD_OPTIONS, f"--compile-commands-dir={root}"]),
        watch=_list([*cindex_command(), "-C", root, "watch"]),
    )
    plan.merge_lua(".nvim.lua", block)
    return "Next: put `vim.o.exrc = true` in your init.lua, start nvim here, and :trust .nvim.lua"


def _list(words: Iterable[str]) -> str:
    return "{ " + ", ".join(map(_string, words)) + " }"


def _string(text: str) -> str:
    def spelled(character: str) -> str:
        if character.isprintable() and character not in '"\\':
            return character
        return "".join(f"\\{byte:03}" for byte in os.fsencode(character))

    return '"' + "".join(map(spelled, text)) + '"'
