"""The `Host` for a toolchain in a container or on another machine.

`host` turns each call into a shell script, which `connection` runs in one of its `shell`s.
`context` holds the state of one connection. On connecting, `system_info` identifies the system and
finds the checkout among its `mounts`; `shared_directories` then translates paths. If the checkout
is not mounted, `checkout_sync` maintains a copy of it. `header_cache` copies the remote headers for
libclang, and `probe_cache` keeps the results that let a build work while the host is unreachable.
"""
