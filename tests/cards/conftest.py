import pytest
from shown_study import shown_study
from warmup_registry import WarmupRegistry


@pytest.fixture
def warmup(tmp_path):
    return WarmupRegistry(tmp_path)


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return shown_study(tmp_path_factory.mktemp("shown"))
