import pytest

from tests.support.sources import Manager, RedisServer


@pytest.fixture
def stream(tmp_path, configure):
    server = RedisServer(tmp_path)
    configure(redis_url=server.url)
    yield server
    server.stop()


@pytest.fixture
def manager(site, configure, transactional_db):
    manager = Manager()
    manager.site = site({"*": manager})
    configure(source_manager_url=manager.site.url, source_manager_token="manager-token")
    return manager
