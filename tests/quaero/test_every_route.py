"""Walks every route of the project, whoever added it."""

import re

import pytest
from django.apps import apps
from django.contrib.admindocs.views import extract_views_from_urlpatterns, simplify_regex
from django.test import Client
from django.urls import get_resolver

from crawler.models import Change, Document
from crawler.search import index
from jobs import lifecycle
from jobs.definitions import store
from jobs.definitions.parsing import parse_data
from jobs.models import JobDefinition
from jobs.sources import editing
from quaero.api.access import LIMITED_ROUTES
from tests.support.api import Api
from tests.support.documents import write

OPEN = {"/signin", "/signin/link", "/signout", "/healthz"}
APIS = ("/api/", "/v2/", "/mcp")
WRITES = ["POST", "PUT", "PATCH", "DELETE"]
ROUTES = sorted(
    {
        simplify_regex(route)
        for _, route, *_ in extract_views_from_urlpatterns(get_resolver().url_patterns)
    }
)


@pytest.fixture
def paths(db):
    """Each route's path, naming a real row where the route is about one of these."""
    parsed = parse_data({"id": "docs", "start_urls": ["http://127.0.0.1:9/"]})
    job = lifecycle.start(store.save(parsed, "browser", trusted=False))
    rows = {
        "definition": "docs",
        "job": job.pk,
        "document": write("fox", "A red fox.").pk,
        "source": editing.create({"url": "http://127.0.0.1:9/"}, trusted=False).pk,
    }

    def fill(route):
        before = route.partition("<")[0].rstrip("/").rpartition("/")[2]
        value = next((pk for kind, pk in rows.items() if kind in before), 1)
        return re.sub(r"<[^>]+>", str(value), route.replace("<app_label>", "jobs"))

    return [path for path in map(fill, ROUTES) if path not in OPEN]


def everything():
    models = [model for model in apps.get_models() if model._meta.app_label != "sessions"]
    return {model: list(model._base_manager.order_by("pk").values()) for model in models}


def test_an_anonymous_visitor_gets_nothing(client, paths):
    assert {"/", "/metrics", "/api/jobs", "/admin/jobs/secret/", "/sources/"} < set(paths)
    before = everything()
    for path in paths:
        for method in ["GET", *WRITES]:
            reply = client.generic(method, path)
            to_sign_in = reply.get("Location", "").startswith(("/signin", "/admin/login/"))
            # The API says that a path or a method does not exist before it asks who is calling.
            refused = reply.status_code in ((401, 404, 405) if path.startswith(APIS) else (401,))
            assert to_sign_in or refused or (path, reply.status_code) == ("/metrics", 405), (
                method,
                path,
            )
    assert everything() == before


def test_a_viewer_changes_nothing(viewer_client, paths):
    before = everything()
    for path in paths:
        reply = viewer_client.get(path)
        assert reply.status_code < 500, path
        if path.startswith("/admin/"):
            assert reply.status_code == 302, path
        elif reply.status_code == 200 and not reply.streaming:
            assert 'name="verb"' not in reply.text, path
        for method in WRITES if path != "/password" else []:
            allowed = (401, 403, 404, 405) if path.startswith((*APIS, "/metrics")) else (403,)
            assert viewer_client.generic(method, path).status_code in allowed, (method, path)
    assert everything() == before


def test_a_limited_token_cannot_tell_whether_other_definitions_exist(paths):
    write("pay", "Salaries of the red team.", tags=["hr"], source_type="jira")
    write("hare", "A red hare.", definition="manual")
    client = Api(definitions=["manual"])
    queries = ["", "q=red", "q=salaris", "q=sal*", "tag=hr", "state=removed", "format=csv"]
    queries += ["definition_id=docs", "definition_id=manual,docs", "since=1d", "matching=red"]

    def answers():
        asked = [(path, "") for path in paths]
        asked += [(f"/{r}", query) for r in LIMITED_ROUTES if "<" not in r for query in queries]
        replies = {(path, query): client.get(f"{path}?{query}") for path, query in asked}
        return {key: (r.status_code, r.getvalue().decode()) for key, r in replies.items()}

    for path in [path for path in paths if path.startswith(APIS)]:
        for method in WRITES:
            assert client.generic(method, path).status_code >= 300, (method, path)

    seen = answers()
    assert "hare" in seen["/api/search", "q=red"][1]
    answering = {path for (path, _), (status, _) in seen.items() if status == 200}
    assert answering == {f"/{route}" for route in LIMITED_ROUTES if "<" not in route}
    assert seen["/metrics", ""][0] == 403

    others = Document.objects.filter(definition_id="docs")
    index.drop(list(others.values_list("pk", flat=True)))
    others.delete()
    Change.objects.filter(definition_id="docs").delete()
    JobDefinition.objects.filter(pk="docs").delete()
    assert answers() == seen


def test_no_form_is_accepted_without_its_csrf_token(admin_user, paths):
    client = Client(enforce_csrf_checks=True)
    client.force_login(admin_user)
    before = everything()
    for path in paths:
        assert client.post(path, {"verb": "delete"}).status_code in (401, 403, 404, 405), path
    assert everything() == before


@pytest.mark.parametrize("odd", ["", "\0", "9" * 30, "-1", "²", '<"%'])
@pytest.mark.sweep
def test_odd_values_cause_no_server_error(admin_client, paths, odd):
    names = "q page status definition tag level before url outcome code kind format id newest"
    fields = dict.fromkeys([*names.split(), "toml", "draft", "editing", "version", "replay"], odd)
    for path in paths:
        if not path.startswith(("/api/", "/admin/")):
            page = admin_client.get(path, fields)
            assert (
                page.status_code < 500 and "default-src 'self'" in page["Content-Security-Policy"]
            )
            assert admin_client.post(path, fields | {"verb": "restore"}).status_code < 500
