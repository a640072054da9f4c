"""Gets compile commands from the output of GNU make.

`project` implements `BuildSystem` on top of `dry_run`, which runs `make -n`. `log` parses that
output, or a log given with `--from`. For each line, `shell` splits it into commands,
`compiler_calls` recognises those that compile, and `directories` says where they run.
"""
