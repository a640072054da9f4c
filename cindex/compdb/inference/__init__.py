"""Creates compile commands for the sources and headers that the build does not list.

`sources` gives each source that `unlisted` selects the flags of a unit that `neighbours` chooses.
`headers` gives each header the flags of a unit that includes it.
"""
