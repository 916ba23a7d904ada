import pytest

from prespec.tracking.database import DATABASE, open_store


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """The bytes of a new store, which takes seconds to create."""
    root = tmp_path_factory.mktemp("store")
    open_store(root, print)
    return (root / DATABASE).read_bytes()
