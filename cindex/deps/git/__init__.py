"""Dependencies that are git repositories.

`commits` gets a pinned commit into the cache, from local `clones` or from a `remote`. `submodules`
then checks out the project's submodules, using `gitmodules` and `working_tree`. The project's own
`git clone` commands reach the cache through `redirects`, and `patches` keeps its patch steps away
from the user's edits. `local` runs git for all these modules.
"""

import re


def is_commit_hash(text: str) -> bool:
    """Whether the text is a full SHA-1 or SHA-256 hash."""
    return re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def may_be_commit_hash(text: str) -> bool:
    """Whether the text looks like a full or abbreviated hash. It may still be a tag or branch."""
    return re.fullmatch(r"[0-9a-f]{7,64}", text) is not None
