import json

import pytest

from tests.support.documents import hold, write


def titles(api, query=""):
    return [d["title"] for d in api.get(f"/api/documents?{query}").json()["documents"]]


def test_listing_and_searching(api):
    write("a", "The <b>red</b> fox", tags=["x"])
    write("b", "A hen", definition="wiki", source_type="jira", job=2)
    assert titles(api) == titles(api, "tag=&job_id=") == ["b", "a"]
    assert titles(api, "tags=x") == titles(api, "offset=1") == ["a"]
    assert titles(api, "sourceType=jira") == titles(api, "job_id=2") == ["b"]
    assert "content_markdown" not in api.get("/api/documents?content=false").json()["documents"][0]
    assert api.get("/api/documents/stats").json()["documents_by_source"] == {"jira": 1, "web": 1}
    found = api.get("/api/search?q=foxes&limit=500").json()
    [hit] = found["results"]
    assert (found["limit"], hit["brief"]) == (100, hit["content_markdown"])
    assert [hit["brief"][start:end] for start, end in hit["highlights"]] == ["fox"]


def test_an_index_can_follow_from_an_export(api):
    write("a", "one")
    export = api.get("/api/documents/export")
    [exported] = map(json.loads, export.getvalue().splitlines())
    path = f"/api/documents/{exported['id']}"
    write("a", "two", job=2)
    assert api.get(f"{path}/versions").json()["versions"][0]["diff"] == "-one\n+two"
    api.delete(path)
    assert (titles(api), titles(api, "state=removed")) == ([], ["a"])
    assert [api.post(f"{path}/restore").status_code for _ in range(2)] == [200, 409]
    first = api.get(f"/api/changes?limit=2&after={export['Quaero-Cursor']}").json()
    rest = api.get(f"/api/changes?after={first['next_cursor']}").json()
    kinds = [change["kind"] for change in first["changes"] + rest["changes"]]
    assert kinds == ["changed", "removed", "added"]
    assert (first["has_more"], rest["has_more"]) == (True, False)
    lost = api.get("/api/changes?after=000000999999-0000abcd")
    assert (lost.status_code, "export again" in lost.json()["error"]) == (410, True)


def test_a_mistyped_filter_clears_nothing(api):
    write("a", "one")
    write("b", "two", definition="wiki")
    for query in ["definition=wiki", "definition_id="]:
        assert api.delete(f"/api/documents/clear-all?{query}").status_code == 400
    unknown = api.delete("/api/documents/clear-all?definition_id=x&definition_id=wiki")
    assert unknown.status_code == 404
    api.delete("/api/documents/clear-all?definition_id=wiki")
    assert titles(api) == ["a"]
    assert api.delete("/api/documents/clear-all").json()["documents_affected"] == 1


@pytest.mark.parametrize("query", ["tag=x,y", "tag=x&tag=y", "tag=x&tags=y"])
def test_every_tag_that_is_given_counts(api, query):
    for name in ("x", "y", "xy"):
        write(name, f"Tagged {name}", tags=list(name))
    assert [d["title"] for d in api.get(f"/api/documents?{query}").json()["documents"]] == ["xy"]
    api.delete(f"/api/documents/clear-all?{query}")
    assert titles(api) == ["y", "x"]


def test_held_removals(api):
    hold(*(write(name, "text", definition=name) for name in "ab"))
    assert titles(api, "state=held") == ["b", "a"]
    assert api.post("/api/documents/held/confirm?definition_id=").status_code == 400
    assert api.post("/api/documents/held/confirm?definition_id=a").json() == {"confirmed": 1}
    assert api.post("/api/documents/held/dismiss?definition_id=b").json() == {"dismissed": 1}
    assert (titles(api), titles(api, "state=held")) == (["b"], [])
