"""Gets compile commands from the output of GNU make.

`project` implements `BuildSystem`, and decides whether to work on a copy of the checkout, where
`configure_script` can run. `makefile` combines the steps: `dry_run` runs `make -n` through `runner`
with the `hook` that reports the `rules`, `sub_makes` follows the calls that a dry run skips, and
`generation` makes the generated files. `targets` finds the rules that link.

`log` parses make's output, or a log given with `--from`. For each line, `shell` splits it into
commands, `compiler_calls` recognises those that compile, and `directories` says where they run.
"""
