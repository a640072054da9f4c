"""The checkout that a command works on.

`checkout` finds its root and owns the state directory and the locks. `settings` declares every
setting, and `settings_sources` merges their values from files, `remembered` flags and the command
line. `published_files` writes files into the checkout without losing the user's own.
`git_worktrees` and `kept_indexes` find the other indexes that a build can start from.
"""
