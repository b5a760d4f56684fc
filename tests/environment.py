"""Sets the environment before Django reads its settings.

With QUAERO_TEST_DATABASE=postgresql, the suite runs on a PostgreSQL that it starts.
QUAERO_TEST_PGBOUNCER=1 puts a PgBouncer in front of that.
"""

import atexit
import os
import shutil
import tempfile

from tests.support import programs

POSTGRES = os.environ.get("QUAERO_TEST_DATABASE") == "postgresql"

for name in list(os.environ):
    ours = name.startswith(("QUAERO_", "REDIS_", "SOURCE_MANAGER_")) and "_TEST_" not in name
    if (ours and name != "QUAERO_PURE_PYTHON") or name.lower().endswith("_proxy"):
        del os.environ[name]

_folder = tempfile.mkdtemp(prefix="quaero-tests-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ.update(
    DJANGO_SETTINGS_MODULE="tests.settings",
    QUAERO_DATA_DIR=_folder,
    QUAERO_SECRET_KEY="a key that only the tests use, long enough for the deployment check",
    QUAERO_APPS="tests.plugin",
    # No test can reach a real provider by mistake.
    QUAERO_PLACES_GOOGLE_URL="http://127.0.0.1:9",
    QUAERO_PLACES_OVERPASS_URL="http://127.0.0.1:9/api/interpreter",
)

if POSTGRES:
    if "QUAERO_TEST_SERVER" not in os.environ:  # Parallel test processes share one.
        _server = programs.Postgres()
        atexit.register(_server.remove)
        os.environ["QUAERO_TEST_SERVER"] = os.environ["QUAERO_TEST_UNPOOLED"] = _server.url
        if os.environ.get("QUAERO_TEST_PGBOUNCER"):
            # A connection that stayed in the pool would keep a database from being copied.
            _pooler = programs.PgBouncer(_server.url, more="server_lifetime = 0")
            atexit.register(_pooler.remove)
            os.environ["QUAERO_TEST_SERVER"] = _pooler.url
    os.environ["QUAERO_DATABASE_URL"] = f"{os.environ['QUAERO_TEST_SERVER']}/postgres"
