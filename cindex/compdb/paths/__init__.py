"""Maps the paths in compile commands to paths on this machine.

`path_map` replaces path prefixes, and `resolver` adds relative paths and symbolic links to that.
`globs` matches paths against the globs in the settings.
"""
