"""Dependencies that are files. `downloads` picks a source, `client` fetches, `archives` checks."""
