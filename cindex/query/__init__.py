"""Answers questions about symbols, over a snapshot of the store.

`names` turns what the user typed into symbols. The functions in `relations`, `calls` and `files`
take the IDs of symbols or files, and return `SymbolLocation`s. A location has an ID again, so one
query can build on another. `by_name` and `locals` answer for references that have no symbol in the
index. `unindexed` and `freshness` find what an answer may lack.

A query is usually a whole process, so these modules import little.
"""
