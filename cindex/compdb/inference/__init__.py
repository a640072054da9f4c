"""Creates compile commands for the sources and headers that the build does not list.

`unlisted` selects the sources, `neighbours` finds the most similar listed source for each, and
`sources` copies its flags. `headers` gives a header the flags of a source that includes it.
"""
