"""Every kind of change, through the API, the dashboard and the admin. Each undoes itself."""

import time

from django.core.files.uploadedfile import SimpleUploadedFile

from crawler.models import Document
from jobs import lifecycle
from jobs.models import Source
from jobs.queue import messages
from quaero import tokens
from tests.benchmarks.scale import data


def definition_text(name, url):
    return f'id = "{name}"\nstart_urls = "{url}"\nrate_limit = 100\nmax_pages = 0\n'


def some_document():
    return Document.objects.current().latest("pk").pk


def api_jobs(visitor, name, url):
    call, toml, path = visitor.call, definition_text(name, url), f"/api/job-definitions/{name}"
    call("POST", "/api/job-definitions/validate", toml, "text/plain")
    call("POST", "/api/job-definitions", {"toml": toml})
    call("POST", "/api/job-definitions/upload", f"{toml}priority = 1", "text/plain")
    call("PUT", path, {"toml": toml})
    job = f"/api/jobs/{call('POST', f'{path}/execute')['job_id']}"
    call("PUT", job, {"name": "Renamed"})
    for verb in ("pause", "resume", "cancel", "retry", "cancel"):
        call("POST", f"{job}/{verb}")
    draft = f"/api/jobs/{call('POST', f'{job}/copy')['new_job_id']}"
    call("PUT", f"{draft}/draft", f"{toml}priority = 2", "text/plain")
    call("POST", f"{draft}/start")
    call("DELETE", draft)
    call("POST", f"{job}/rerun")
    call("DELETE", path)
    call("POST", "/api/jobs", {"start_urls": url, "id": name})
    call("DELETE", path)


def api_sources(visitor, name, url):
    source = visitor.call("POST", "/api/v1/sources", {"name": name, "url": url})
    path = f"/api/v1/sources/{source['id']}"
    visitor.call("PATCH", path, {"priority": "low"})
    for verb in ("run", "pause", "resume"):
        visitor.call("POST", f"/api/v1/jobs/{source['definition_id']}/{verb}")
    visitor.call("POST", f"{path}/disable")
    visitor.call("POST", f"{path}/enable")
    visitor.call("DELETE", path)


def api_others(visitor, name, url):
    call, document = visitor.call, f"/api/documents/{some_document()}"
    call("DELETE", document)
    call("POST", f"{document}/restore")
    call("POST", "/api/webhooks", {"name": name, "url": url})
    call("PATCH", f"/api/webhooks/{name}", {"events": ["job.failed"]})
    for verb in ("test", "retry", "rotate"):
        call("POST", f"/api/webhooks/{name}/{verb}")
    call("DELETE", f"/api/webhooks/{name}")
    call("POST", "/api/auth", {"baseUrl": url, "cookies": [{"name": "id", "value": name}]})
    call("POST", "/api/queue/pause")
    call("POST", "/api/queue/resume")


def agents(visitor, name, url):
    document, rare = Document.objects.get(pk=some_document()), data.WORDS[5000]
    for token in ("", tokens.create(name, definitions=["site0"])):
        visitor.use_tool("search", token, query=f"how do I list the {rare} with its configuration")
        visitor.use_tool("sites", token)
        visitor.use_tool("changes", token)
        visitor.use_tool("changes", token, matching=rare)
    visitor.use_tool("read", url=document.url)
    visitor.press("/connect", name=f"{name}-made", access="read")
    visitor.press("/changes/watch", name=name, url=url, matching=rare)
    visitor.call("DELETE", f"/api/webhooks/{name}")


def firecrawl(visitor, name, url):
    started = visitor.call("POST", "/v2/crawl", {"url": url})
    visitor.call("GET", f"/v2/crawl/{started['id']}")
    visitor.call("DELETE", f"/v2/crawl/{started['id']}")


def dashboard(visitor, name, url):
    press, toml, control = visitor.press, definition_text(name, url), f"/definitions/{name}/control"
    press("/editor/check", toml=toml)
    press("/editor/new", toml=toml)
    press(f"/definitions/{name}/", toml=f"{toml}priority = 1")
    press("/editor/upload", files=SimpleUploadedFile("any.toml", toml.encode()))
    job = press(control, verb="run")
    for verb in ("pause", "resume", "cancel", "copy", "rerun", "delete"):
        press(f"{job}control", verb=verb)
    for verb in ("disable", "enable", "delete"):
        press(control, verb=verb)
    press("/crawl", start_urls=url, id=name)
    press("/jobs/bulk", verb="cancel", id=lifecycle.active_job(name).pk)
    document = some_document()
    for verb in ("delete", "restore"):
        press("/documents/control", verb=verb, id=document)
    source = press("/sources/new", **source_form(name, url))
    press(f"{source}edit", **source_form(name, url) | {"priority": "low"})
    for verb in ("run", "pause", "resume", "disable", "enable", "delete"):
        press(f"{source}control", verb=verb)


def admin(visitor, name, url):
    def act(table, row, *actions):
        for action in actions:
            visitor.press(f"/admin/{table}/", action=action, _selected_action=row)

    def delete(table, row):
        visitor.press(f"/admin/{table}/{row}/delete/", post="yes")

    visitor.press("/admin/jobs/jobdefinition/add/", toml=definition_text(name, url))
    act("jobs/jobdefinition", name, "disable", "enable", "run")
    job = lifecycle.active_job(name).pk
    act("jobs/job", job, "pause", "resume", "cancel", "copy", "rerun")
    delete("jobs/job", job)
    delete("jobs/jobdefinition", name)
    visitor.press("/admin/jobs/source/add/", **source_form(name, url))
    source = Source.objects.get(name=name).pk
    act("jobs/source", source, "run", "pause", "resume", "disable")
    delete("jobs/source", source)
    visitor.press("/admin/quaero/webhook/add/", name=name, url=url, events="job.failed")
    act("quaero/webhook", name, "test", "rotate", "disable")
    delete("quaero/webhook", name)
    visitor.press("/admin/jobs/secret/add/", name=name, new_value="hidden", origin=url)
    delete("jobs/secret", name)


def previews_and_replays(visitor, name, url):
    toml = definition_text(name, url).replace("rate_limit = 100", "rate_limit = 0")
    visitor.call("POST", "/api/job-definitions/preview", toml, "text/plain")
    visitor.press("/editor/preview", toml=toml)
    visitor.call("POST", f"/api/queue/dead/{dead_letter()}/replay")
    visitor.press("/queue/control", replay=dead_letter())


def dead_letter():
    """Of a task that does no harm when it runs again."""
    messages.enqueue("jobs.chaining.wake_finished", delay=3600)
    letter = messages.ours().filter(job=None, token=None).latest("ready_at")
    messages.ours().filter(pk=letter.pk).update(dead=True)
    return letter.pk


def source_form(name, url):
    needed = "priority max_depth max_pages timezone max_retries retry_backoff_seconds"
    defaults = {field: getattr(Source(), field) for field in needed.split()}
    return defaults | {"name": name, "url": url, "enabled": "on"}


def make_all(visitor, pattern, repeat, url):
    apis = (api_jobs, api_sources, api_others, agents, firecrawl)
    for scenario in (*apis, dashboard, admin, previews_and_replays):
        for _ in range(repeat if pattern.search(scenario.__name__) else 0):
            scenario(visitor, f"trial-{time.time_ns()}", url)
