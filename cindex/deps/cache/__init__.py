"""The dependency cache that all of a user's checkouts share.

`store` keeps the entries, `inventory` adds everything that one checkout needs, and `pack` carries
those entries to another machine.
"""
