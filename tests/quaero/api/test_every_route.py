import json
import re
import socket

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, connection, transaction
from django.test.utils import CaptureQueriesContext
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.models import Job
from quaero.api.urls import schema as api_schema
from tests.support.documents import write

SCHEMA = api_schema()


def add_rows(number):
    """Returns the values that make each kind of path name a row."""
    parsed = parse_data({"id": f"d{number}", "start_urls": ["http://127.0.0.1:9/"]})
    lifecycle.start(store.save(parsed, "api", trusted=False))
    first = Job.objects.earliest("pk")
    write(f"n{number}", "fox", definition=first.definition_id, job=first.pk)
    document = write(f"n{number}", "red fox", definition=first.definition_id, job=first.pk)
    return {"job_id": first.pk, "definition_id": first.definition_id, "document_id": document.pk}


@pytest.fixture
def application(monkeypatch):
    """In this process and in the test's transaction, with no way to reach a made-up address."""

    def unknown(*_, **__):
        raise socket.gaierror("no host is known in this test")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.sweep
def test_schemathesis_finds_no_server_error(api, application):
    known = add_rows(0)
    headers = {"Authorization": f"Bearer {api.token}", "Host": "localhost"}
    schema = schemathesis.openapi.from_dict(json.loads(json.dumps(SCHEMA)))
    statuses = set()

    def fuzz(operation):
        @settings(max_examples=10, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy(), st.booleans())
        def send(case, invented):
            if not invented:
                case.path_parameters.update(
                    {k: known[k] for k in known.keys() & case.path_parameters}
                )
            with transaction.atomic():
                response = case.call(app=application, headers=headers)
                transaction.set_rollback(True)
            assert response.status_code < 500, case.as_curl_command()
            statuses.add(response.status_code)

        send()

    for operation in schema.get_all_operations():
        fuzz(operation.ok())
    assert statuses >= {200, 201, 400, 404}


def test_reading_takes_as_many_queries_for_many_rows_as_for_few(api):
    def count_queries(known):
        counts = {}
        for path in [path for path, methods in SCHEMA["paths"].items() if "get" in methods]:
            address = re.sub(r"\{(\w+)\}", lambda name: str(known.get(name[1], 1)), path)
            for query in ["", "q=fox", "grouped=true"]:
                with CaptureQueriesContext(connection) as queries:
                    api.get(f"{address}?{query}").getvalue()
                counts[path, query] = len(queries)
        return counts

    few = count_queries(add_rows(0))
    assert count_queries([add_rows(number) for number in range(1, 6)][-1]) == few
