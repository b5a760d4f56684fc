import gc
import os
import shutil
import ssl
import uuid
from contextlib import closing

import pytest
import trustme
from django.test import Client
from hypothesis import settings as hypothesis_settings

from tests.environment import POSTGRES
from tests.support.api import Api
from tests.support.engine import Engine
from tests.support.forks import Forks
from tests.support.installs import Install
from tests.support.sites import Site

pytest_plugins = ["tests.support.browser"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report


def pytest_collection_finish():
    """As the command does, this keeps the collector from searching all that was imported."""
    gc.freeze()
    gc.set_threshold(50_000)


def pytest_collection_modifyitems(config, items):
    """A test runs on the kinds of database that it can use. One that uses none runs with SQLite."""

    def belongs(item):
        if "postgres_server" in item.fixturenames:
            return POSTGRES
        fixtures = {"db", "transactional_db", "live_server", "install"} & {*item.fixturenames}
        return not POSTGRES or fixtures or item.get_closest_marker("django_db")

    config.hook.pytest_deselected(items=[item for item in items if not belongs(item)])
    items[:] = filter(belongs, items)


@pytest.fixture
def site():
    """Starts loopback servers: `site({"/": page("Home")})`."""
    started = []

    def start(*args, **options):
        started.append(Site(*args, **options))
        return started[-1]

    yield start
    for server in started:
        server.close()


@pytest.fixture
def engine(transactional_db):
    return Engine()


@pytest.fixture
def api(db):
    """Calls the API with a token that may write."""
    return Api()


@pytest.fixture
def configure(settings):
    """Changes the operator's settings in this process: `configure(proxy=...)`."""

    def change(**values):
        settings.QUAERO = settings.QUAERO.model_copy(update=values)

    return change


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def tls(authority, configure, tmp_path):
    """A server's context, whose authority the `ca_bundle` setting names."""
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    configure(ca_bundle=str(tmp_path / "ca.pem"))
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "docs.test").configure_cert(context)
    return context


@pytest.fixture(scope="session")
def postgres_server():
    """The URL of the suite's server."""
    return os.environ["QUAERO_TEST_SERVER"]


def _create_database(server, template="template1"):
    import psycopg

    name = f"install_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return name


@pytest.fixture(scope="session")
def sqlite_template(tmp_path_factory):
    template = Install(tmp_path_factory.mktemp("template") / "data")
    template.run("migrate")
    return template.folder


@pytest.fixture(scope="session")
def postgres_template(postgres_server, tmp_path_factory):
    name = _create_database(postgres_server)
    Install(tmp_path_factory.mktemp("template") / "data", f"{postgres_server}/{name}").run(
        "migrate"
    )
    return name


@pytest.fixture(scope="session")
def forks():
    with closing(Forks()) as forks:
        yield forks


def _use(install):
    yield install
    install.close()
    for process in install.processes:
        print(process.output())  # Shown if the test fails.


@pytest.fixture
def sqlite_install(sqlite_template, tmp_path, forks):
    yield from _use(Install(shutil.copytree(sqlite_template, tmp_path / "data"), forks=forks))


@pytest.fixture
def postgres_install(postgres_server, postgres_template, tmp_path, forks):
    name = _create_database(postgres_server, postgres_template)
    yield from _use(Install(tmp_path / "data", f"{postgres_server}/{name}", forks))


@pytest.fixture
def install(request):
    """A migrated install on the suite's kind of database."""
    return request.getfixturevalue("postgres_install" if POSTGRES else "sqlite_install")


@pytest.fixture
def viewer_client(django_user_model):
    """Django's test client, signed in as a viewer. For a superuser, there is `admin_client`."""
    client = Client()
    client.force_login(django_user_model.objects.create_user("viewer"))
    return client
