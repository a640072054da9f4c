"""Maps the paths in compile commands to paths on this machine.

`path_map` replaces path prefixes, and `resolver` also resolves relative paths and symbolic links.
`globs` matches paths against the globs in the settings.
"""
