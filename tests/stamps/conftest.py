from contextlib import closing

import pytest
from time_services import Authority, Relay


@pytest.fixture(scope="package")
def services(tmp_path_factory):
    with closing(Authority(tmp_path_factory.mktemp("tsa"))) as tsa, closing(Relay()) as relay:
        yield tsa, relay


@pytest.fixture
def authority(services):
    services[0].requests, services[0].distort = [], None
    return services[0]


@pytest.fixture
def relay(services):
    services[1].requests, services[1].distort = [], None
    return services[1]
