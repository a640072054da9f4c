"""Tests against the real frameworks, which are too large for the usual run.

    CINDEX_TORCH_PYTHON=... CINDEX_TENSORFLOW_PYTHON=... CINDEX_PADDLE_PYTHON=... \
        pytest tests/frameworks
"""

import os

import pytest


@pytest.fixture
def python_with():
    """Returns the interpreter that has a framework installed, or skips the test."""

    def find(framework):
        variable = f"CINDEX_{framework.upper()}_PYTHON"
        if not os.environ.get(variable):
            pytest.skip(f"{variable} is not set")
        return os.environ[variable]

    return find
