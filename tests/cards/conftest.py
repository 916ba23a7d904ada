import pytest
from shown_study import shown_study
from warmup_registry import WarmupRegistry


@pytest.fixture
def warmup(tmp_path):
    return WarmupRegistry(tmp_path)


@pytest.fixture(scope="session")
def shown(tmp_path_factory):
    """With its figures really drawn. No test may change it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PRESPEC_DRAW_LATER", raising=False)
        return shown_study(tmp_path_factory.mktemp("shown"))
