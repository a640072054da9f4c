import pytest
from indexing import Indexer


@pytest.fixture
def indexer(project):
    return Indexer(project)
