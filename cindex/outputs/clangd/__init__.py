"""clangd's background index, written from ours so that clangd has nothing left to index."""
