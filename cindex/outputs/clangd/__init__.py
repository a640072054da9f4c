"""Writes clangd's background index from cindex's index, so that clangd has nothing left to index.

That index has one file, called a shard, for each source and header. `locate` finds clangd, `plan`
lists the shards, and `update` compares them with the `manifest`. `encoding` gives the outdated
shards to workers, where `symbol_collector` gathers a file's symbols and `shard` serializes them.
"""
