"""Writes the index in SCIP, the format of Sourcegraph's code navigation.

`export` chooses the files and streams the `messages`. For each file, `documents` collects the
occurrences that `written_names` finds in the text, and `information` describes the symbols.
`symbol_names` spells a symbol in SCIP's grammar, and `symbol_table` caches those spellings.
"""
