"""Writes clangd's background index from cindex's index, so that clangd has nothing left to index.

That index has one file, called a shard, for each source and header. `update` has `locate` find the
clangd, `plan` list the shards, and `manifest` say which are current. `encoding` spreads the rest
over the workers, where `symbol_collector` gathers a file's facts and `shard` serializes them.
"""
