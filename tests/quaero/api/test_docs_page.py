from playwright.sync_api import expect


def test_the_docs_work_under_the_content_security_policy(tab, live_server):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto("/api/docs")
    tab.get_by_text("Count Jobs").click()
    tab.get_by_role("button", name="Try it out").click()
    tab.get_by_role("button", name="Execute", exact=True).click()
    expect(tab.get_by_text("total_jobs")).to_be_visible()
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
