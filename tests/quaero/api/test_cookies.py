from jobs.models import Secret
from jobs.outbound import secrets

WIKI = "https://wiki.example.com"


def capture(url, *cookies):
    return {"baseUrl": url, "userAgent": "x", "timestamp": 1, "tokens": {}, "cookies": cookies}


def test_only_the_cookies_of_that_origin_are_kept_and_none_is_shown(api):
    assert api.get("/api/auth/status").json() == {"authenticated": False}
    cookies = [
        {"name": "a", "value": "hush", "domain": ".example.com", "expires": -1, "secure": True},
        {"name": "b", "value": "2", "domain": "wiki.example.com", "httpOnly": True},
        {"name": "other", "value": "3", "domain": "iki.example.com"},
        {"name": "lapsed", "value": "4", "expires": 1000},
    ]
    saved = api.post("/api/auth", capture(f"{WIKI}/home", *cookies))
    secret = Secret.objects.get(name=saved.json()["id"])
    assert (secret.value, secret.origin) == ("a=hush; b=2", WIKI)
    replies = [saved, api.get("/api/auth/list"), api.get(f"/api/auth/{secret.name}")]
    assert all(WIKI in reply.text and "hush" not in reply.text for reply in replies)
    assert api.get("/api/auth/status").json() == {"authenticated": True}
    assert api.delete(f"/api/auth/{secret.name}").status_code == 200
    assert not Secret.objects.exists()


def test_a_token_cannot_move_or_touch_other_secrets(api):
    secrets.save("wiki_token", "hush", WIKI)
    name = api.post("/api/auth", capture(WIKI, {"name": "a", "value": "1"})).json()["id"]
    for other in ["wiki_token", name]:
        body = capture(f"{WIKI}:8443", {"name": "b", "value": "2"}) | {"id": other, "name": other}
        assert api.post("/api/auth", body).json()["id"] != other
    kept = Secret.objects.filter(origin=WIKI).values_list("name", "value")
    assert dict(kept) == {"wiki_token": "hush", name: "a=1"}
    assert api.delete("/api/auth/wiki_token").status_code == 404


def test_a_cookie_cannot_carry_a_header(api):
    cookie = {"name": "a", "value": "1\r\nX-Other: 2"}
    assert api.post("/api/auth", capture(WIKI, cookie)).status_code == 400
