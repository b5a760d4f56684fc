def test_smoke(api, client):
    from tests.support.documents import write

    write("a", "fox")
    assert client.get("/api/search?q=fox").status_code == 401
    assert api.get("/api/search?q=fox").json()["count"] == 1
    assert api.get("/api/search?q=%00").status_code == 400
    assert "/api/search" in api.get("/api/openapi.json").json()["paths"]
