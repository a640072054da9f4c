"""Fixtures for the tests of editors."""

import os

import pytest
from support import write_script


@pytest.fixture(autouse=True, scope="module")
def stand_in_for_code(tmp_path_factory):
    """No test installs an extension into the real user's VS Code."""
    directory = tmp_path_factory.mktemp("code")
    write_script(directory / "code", "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(directory), prepend=os.pathsep)
        yield
