"""Tests benchmarks/compare.py. No speed is measured."""

from compare import run_with_projection
from indexers import ClangdIndexer, Indexer
from measure import Cost
from support import need


class InstantIndexer(Indexer):
    outputs = ()

    def index(self):
        return Cost(1, 1, 1, 1, 1)


def test_clangd_is_projected_even_if_cindex_is_done_within_a_second(tmp_path, capsys):
    (tmp_path / "a.c").write_text("int a;")
    entry = f'{{"directory": "{tmp_path}", "file": "a.c", "command": "cc -c a.c"}}'
    (tmp_path / "compile_commands.json").write_text(f"[{entry}]")
    arguments = tmp_path, tmp_path, 1, need("clangd-22")
    run_with_projection("cold", InstantIndexer(*arguments), ClangdIndexer(*arguments), units=1)
    assert "projected:" in capsys.readouterr().out
