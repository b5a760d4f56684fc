import re

import pytest
from django.test import Client

from jobs.errors import Refused
from quaero import tokens
from quaero.api.urls import schema as api_schema
from quaero.models import Token
from tests.support.api import Api
from tests.support.documents import write

pytestmark = pytest.mark.django_db

ROUTES = [
    (method.upper(), re.sub(r"\{\w+\}", "1", path))
    for path, methods in api_schema()["paths"].items()
    for method in methods
]
ENDINGS = ["", "/versions", "/chunks"]
WRITES = [(method, path) for method, path in ROUTES if method != "GET"]


def statuses(client, routes):
    return {client.generic(method, path).status_code for method, path in routes}


def test_nothing_answers_without_a_valid_token(client):
    others = [("GET", path) for path in ["/api/openapi.json", "/metrics", "/api/nothing", "/api/"]]
    assert len(ROUTES) > 40
    assert statuses(client, ROUTES + others) == {401}
    assert statuses(Client(headers={"Authorization": "Bearer wrong é"}), ROUTES + others) == {401}
    assert client.get("/api/docs").status_code == 302


def test_a_read_only_token_or_a_session_reads_but_changes_nothing(admin_client, viewer_client):
    for client in [Api(viewer=True), admin_client, viewer_client]:
        assert statuses(client, WRITES) == {403}
        assert statuses(client, [("GET", "/api/jobs"), ("GET", "/metrics")]) == {200}


def test_a_token_needs_no_csrf_check_and_opens_no_page(api):
    strict = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {api.token}"})
    assert strict.post("/api/queue/pause").status_code == 200
    assert api.get("/admin/").status_code == 302


def test_a_token_is_stored_hashed_and_ends_when_revoked(api):
    assert api.token[7:] not in str(Token.objects.values().get())
    tokens.revoke("test")
    assert api.get("/api/jobs").status_code == 401


def test_a_limited_token_reads_its_own_documents():
    own = write("hare", "A hare.", definition="manual")
    write("fox", "A fox.", definition="guide")
    write("pay", "Salaries.", definition="hr")
    client = Api(definitions=["manual", "guide"])
    assert Token.objects.get().viewer
    assert statuses(client, [("GET", f"/api/documents/{own.pk}{end}") for end in ENDINGS]) == {200}
    counts = client.get("/api/documents/stats").json()["documents_by_definition"]
    assert counts == {"guide": 1, "manual": 1}
    assert client.get("/api/documents?definition_id=manual").json()["total_count"] == 1


@pytest.mark.parametrize("name", ["", ",", "mistyped"])
def test_a_token_cannot_be_limited_to_what_does_not_exist(name):
    with pytest.raises(Refused, match="definition"):
        tokens.create("agent", definitions=[name])


def test_the_token_command(install):
    token = install.run("token", "create", "indexer", "--viewer").stdout
    assert re.fullmatch(r"quaero_\S{43}\n", token)
    assert "already" in install.run("token", "create", "indexer", status=2).stderr
    assert [(t["name"], t["viewer"]) for t in install.json("token", "list")] == [("indexer", True)]
    install.run("token", "revoke", "indexer")
    assert install.query("SELECT name FROM quaero_token") == []


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ("{", 400, "Cannot parse"),
        ("[]", 400, "body"),
        ("{}", 400, "start_urls"),
        ('{"start_urls": "http://127.0.0.1:9/a\\nhttp://127.0.0.1:9/b"}', 400, "several URLs"),
        ('{"start_urls": ["\\u0000"]}', 400, "NUL"),
        ('{"start_urls": ["\\ud800"]}', 400, "surrogate"),
        ('{"max_depth": NaN}', 400, "NaN"),
        ("[" * 40 + "]" * 40, 400, "nested"),
        ("[" * 100_000, 400, "Cannot parse"),
        (" " * 1_100_000, 413, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_with_its_cause(api, body, status, cause):
    response = api.post("/api/jobs", body)
    assert response.status_code == status
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/api/jobs?limit=1001", 400),
        (f"/api/jobs?offset={10**30}", 400),
        ("/api/jobs?search=%00", 400),
        ("/api/jobs?status=sleepy", 400),
        ("/api/jobs?" + "a=1&" * 2000, 400),
        (f"/api/jobs/{10**30}", 404),
        ("/api/job-definitions/%00", 400),
        ("/api/jobs/", 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_address_is_refused_in_json(api, path, status):
    response = api.get(path)
    assert (response.status_code, list(response.json())) == (status, ["error"])


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/api/search?query=fox", "'query'; this route takes content, definition_id"),
        ("/api/search?q=fox&definition=e", "'definition'; did you mean 'definition_id'?"),
        ("/api/jobs/1?job_id=2", "'job_id'; this route takes none"),
    ],
)
def test_an_unknown_parameter_is_refused_by_name(api, client, path, message):
    response = api.get(path)
    assert (response.status_code, client.get(path).status_code) == (400, 401)
    assert message in response.json()["error"]


def test_every_route_takes_its_documented_parameters_and_no_other(api):
    for path, methods in api_schema()["paths"].items():
        for method, operation in methods.items():
            if "requestBody" not in operation:
                named = [p["name"] for p in operation["parameters"] if p["in"] == "query"]
                query = "".join(f"{n}={'d' * (n == 'definition_id')}&" for n in named)
                address = re.sub(r"\{\w+\}", "1", path)
                response = api.generic(method, f"{address}?{query}stray=1")
                assert "'stray'" in response.json()["error"], path


def test_parameters_that_other_clients_send_are_accepted(api):
    for path in ["v1/jobs?sort_by=name&sort_order=asc", "documents?sourceType=web&tags=a"]:
        assert api.get(f"/api/{path}").status_code == 200


def test_a_wrong_method_is_refused_in_json(api):
    response = api.patch("/api/jobs/1")
    assert (response.status_code, response["Allow"]) == (405, "DELETE, GET, PUT")
    assert response.json() == {"error": "This route takes DELETE, GET, PUT, not PATCH"}
