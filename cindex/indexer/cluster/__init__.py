"""Runs the parses of a build on a Dask cluster whose workers have none of the client's files.

On the client:

- `connection` connects, and refuses the workers whose `installation` differs.
- `runner` takes the place of the worker pool for the scheduler, and submits Dask tasks.
- `inputs` predicts the files of a parse, and checks that a result lacked none. It relies on
  `computed_tests`. `snapshot` packs those files, each content once.
- `portable_command` makes a command independent of the worker's own compilers.
- `local_parses` runs what a worker cannot be shown to parse as the client would.

On a worker, `worker` has the functions that Dask calls, `mirror` keeps the client's files, and
`mirrored_parse` runs in the child process that loads libclang. `messages` is what they exchange.

Only `connection`, `runner` and `worker` import Dask, which is optional and slow to import.
"""

from importlib.util import find_spec

from cindex.base.errors import CindexError
from cindex.context import Context


def check_cluster(context: Context) -> None:
    """Fails unless the cluster of the settings can be used."""
    if not find_spec("distributed"):
        raise CindexError(
            "--cluster needs Dask's `distributed` package, which is not installed.",
            "Install the extra `cindex[cluster]`, as with `pip install '.[cluster]'`.",
        )
    from cindex.indexer.cluster.connection import ClusterConnection

    ClusterConnection(context).close()
