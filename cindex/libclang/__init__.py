"""libclang, kept in worker processes so that a crash or a hang costs one task.

`pool` and `worker` run the processes. In a worker, `api` loads the library, and `unit` and
`cursors` wrap its functions. `binding` chooses how the calls reach C: through the module in
`compiled/`, or through `ctypes_binding`.
"""
