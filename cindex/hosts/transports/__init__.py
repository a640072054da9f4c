"""The commands that start a shell on a remote host: `--exec`, `--container` and `--ssh`.

`transport` has the base class and the simplest transport; `container` and `ssh` have the others.
"""
