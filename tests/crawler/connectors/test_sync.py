import json
from datetime import UTC, datetime, timedelta

import pytest
import time_machine
from django.utils import timezone

from crawler import extract
from crawler.connectors import sync
from crawler.documents import removals
from crawler.models import Change, Collection, Document
from jobs import db, lifecycle, logs
from jobs.errors import Refused
from jobs.models import Host, Message
from jobs.outbound import secrets
from tests.crawler.connectors.standins import LONG_AGO, Confluence, Entry, Jira, definition
from tests.support.sites import Reply, json_reply, redirect

KINDS = {
    "jira-cloud": (Jira, True),
    "jira-datacenter": (Jira, False),
    "confluence-cloud": (Confluence, True),
    "confluence-datacenter": (Confluence, False),
}


def only(*kinds):
    return pytest.mark.parametrize("service", kinds, indirect=True)


any_one = only("jira-cloud")
each_product = only("jira-datacenter", "confluence-cloud")


@pytest.fixture(params=KINDS)
def service(request, site, engine):
    kind, cloud = KINDS[request.param]
    service = kind(site, cloud, count=7)
    secrets.save("token", service.token, service.server.url)
    service.sync = lambda **config: engine.run(definition(service, **config))
    return service


def counts(job):
    assert job.status == "completed", job.error
    return {name: job.progress[name] for name in sync.COUNTS if job.progress[name]}


def stored():
    return {int(d.key.rpartition(":")[2]): d for d in Document.objects.current()}


def searches(service):
    return [query for path, query in service.asked if "search" in path]


def on_search(service, number, act):
    """Calls `act` at the nth search from now, and answers with what it returns."""
    service.asked.clear()
    service.before = lambda path, query: (
        act() if "search" in path and len(searches(service)) == number else None
    )


def test_a_run_follows_edits_moves_and_deletions_through_capped_pages(service):
    assert counts(service.sync(**{service.scope_key: "ENG,OPS"})) == {"added": 7}
    first, cursor = stored(), Change.objects.latest("pk").pk
    service.edit(1, html="<p>New text.</p>")
    service.edit(8)
    service.entries[2].group = "OPS"
    service.entries[3].group = "ELSEWHERE"
    del service.entries[4]
    service.entries[9] = Entry(9)  # Old, but only now visible to the account.

    job = service.sync(**{service.scope_key: "ENG,OPS"})

    assert counts(job) == {"added": 2, "changed": 2, "unchanged": 3, "removed": 2}
    now = stored()
    assert set(now) == {1, 2, 5, 6, 7, 8, 9}
    assert "New text." in now[1].content_markdown and "Some text." in now[9].content_markdown
    assert now[2].pk == first[2].pk and "OPS" in now[2].url
    assert now[1].url.startswith(service.base_url) and now[1].source_type == service.action
    assert Change.objects.filter(pk__gt=cursor).count() == 6


def test_between_full_listings_only_changes_are_asked_for(service):
    service.sync(list_all_every="12h")
    service.edit(5, html="<p>New text.</p>")
    del service.entries[6]
    service.asked.clear()

    assert counts(service.sync(list_all_every="12h")) == {"changed": 1, "unchanged": 6}
    assert all(">=" in query[service.query_key] for query in searches(service))

    collection = Collection.objects.get()
    collection.state["listed_all"] = (datetime.now(UTC) - timedelta(hours=13)).isoformat()
    collection.save()
    assert counts(service.sync(list_all_every="12h")) == {"unchanged": 6, "removed": 1}


@pytest.mark.parametrize("at_search", [0, 3])
def test_an_expired_token_fails_the_job_and_removes_nothing(service, at_search):
    service.sync()
    state = Collection.objects.get().state
    on_search(service, at_search, lambda: setattr(service, "token", "renewed"))
    if not at_search:
        service.token = "renewed"

    job = service.sync()

    assert job.status == "failed" and "Not signed in" in job.error
    assert len(stored()) == 7 and not removals.held().exists()
    assert Collection.objects.get().state == state
    assert "good-token" not in json.dumps([job.snapshot, [e.message for e in logs.of_tree(job)]])


def test_429_is_waited_out(service):
    on_search(service, 2, lambda: json_reply({}, 429, {"Retry-After": "0"}))

    assert counts(service.sync()) == {"added": 7}


@any_one
def test_a_long_429_frees_the_worker_and_the_listing_goes_on_later(service, engine):
    on_search(service, 2, lambda: json_reply({}, 429, {"Retry-After": "3400"}))
    job = lifecycle.start(engine.define(definition(service)))
    engine.deliver_one()

    assert Message.objects.get().ready_at > datetime.now(UTC) + timedelta(seconds=3300)
    Host.objects.update(blocked_until=None)
    Message.objects.update(ready_at=LONG_AGO)
    engine.drain()
    job.refresh_from_db()
    assert counts(job) == {"added": 7}
    assert [q.get("nextPageToken") for q in searches(service)] == [None, "t3", "t3", "t6"]


@any_one
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply("<form>Log in</form>"), "a web page"),
        (redirect("/login?token=private"), "redirects to /login;"),
        (Reply("", 403, {"X-Authentication-Denied-Reason": "CAPTCHA_CHALLENGE"}), "CAPTCHA"),
        (json_reply({"code": 401, "message": "scope does not match"}, 401), "scope does not match"),
        (Reply("", 500), "HTTP 500"),
        (Reply("", 503), "HTTP 503"),
        (Reply("", 429), "HTTP 429"),
        (json_reply({}), "does not answer as Jira"),
    ],
)
def test_a_bad_answer_fails_the_job_and_removes_nothing(service, reply, words):
    service.sync()
    service.before = lambda path, query: reply if "search" in path else None
    job = service.sync()

    assert job.status == "failed" and words in job.error
    assert len(stored()) == 7


def test_a_run_resumes_in_mid_listing(service, engine):
    on_search(service, 3, lambda: Reply("", 503))
    job = service.sync(retry_attempts=0)
    assert (job.status, len(stored())) == ("failed", 6)
    interrupted = searches(service)[-1]

    lifecycle.retry_failed(job)
    engine.drain()
    job.refresh_from_db()
    assert searches(service)[3] == interrupted
    assert counts(job) == {"added": 7}


@each_product
def test_the_shortest_slices_still_get_through(service, monkeypatch):
    monkeypatch.setattr("jobs.execution.SLICE_SECONDS", 0)

    assert counts(service.sync()) == {"added": 7}
    del service.entries[1]
    assert counts(service.sync()) == {"unchanged": 6, "removed": 1}


@only("jira-datacenter", "confluence-datacenter")
def test_a_deletion_in_mid_listing_costs_no_other_document(service):
    service.sync()
    on_search(service, 3, lambda: service.entries.pop(1) and None)  # Item 4 slips to page one.

    assert counts(service.sync()) == {"unchanged": 7}


@any_one
def test_losing_more_than_half_is_held_until_it_is_confirmed_or_they_return(service):
    service.sync()
    entries, service.entries = service.entries, {}
    job = service.sync()
    assert counts(job) == {"held": 7} and "more than half" in job.progress["notes"][0]
    assert len(stored()) == 7

    service.entries = {n: entries[n] for n in (1, 2)}
    assert counts(service.sync()) == {"unchanged": 2, "held": 5}
    removals.confirm(removals.held("test"))
    assert set(stored()) == {1, 2}

    service.entries = entries
    assert counts(service.sync()) == {"added": 5, "unchanged": 2}


@any_one
def test_held_documents_stay_held_when_the_rest_grow(service):
    service.sync()
    service.entries = {n: Entry(n) for n in (5, 6, 7)}
    service.sync()
    service.entries |= {n: Entry(n) for n in range(8, 14)}
    del service.entries[5]

    assert counts(service.sync()) == {"added": 6, "unchanged": 2, "removed": 1, "held": 4}
    assert removals.held().count() == 4


@any_one
def test_a_renamed_step_answers_for_its_old_documents_and_no_others(service, engine):
    service.entries[7].group = "OPS"
    other = definition(service, name="ops", projects="OPS")["steps"]
    engine.run({"steps": definition(service, name="old")["steps"] + other})
    del service.entries[1]
    job = engine.run({"steps": definition(service, name="new")["steps"] + other})

    assert counts(job) == {"unchanged": 6, "removed": 1}


@any_one
@pytest.mark.parametrize("comments", [True, False])
def test_of_two_steps_that_differ_on_an_issue_the_first_decides(service, engine, comments):
    service.entries[1].comments = ["<p>Remark.</p>"]
    [first] = definition(service, name="a", comments=comments)["steps"]
    [second] = definition(service, name="b", comments=not comments, list_all_every="12h")["steps"]
    for _ in range(2):
        engine.run({"steps": [first, second]})

    assert Change.objects.count() == 7
    assert ("Remark." in stored()[1].content_markdown) == comments


@any_one
def test_what_an_earlier_step_gives_up_falls_to_a_later_one_at_once(service, engine):
    service.entries[7].group = "OPS"
    keys = {"projects": "ENG,OPS", "list_all_every": "12h"}
    [first] = definition(service, name="a", **keys)["steps"]
    second = first | {"name": "b", "comments": False}
    engine.run({"steps": [first, second]})
    engine.run({"steps": [first | {"projects": "ENG"}, second]})

    assert (len(stored()), stored()[7].step) == (7, "b")


@any_one
def test_a_step_answers_only_for_its_own_documents(service, engine):
    service.entries[7].group = "OPS"
    steps = [definition(service, name=key, projects=key)["steps"][0] for key in ("ENG", "OPS")]
    engine.run({"steps": steps})
    del service.entries[7]

    assert counts(engine.run({"steps": steps})) == {"unchanged": 6, "held": 1}


@any_one
def test_keep_removed_marks_documents_as_gone(service):
    service.sync(keep_removed=True)
    del service.entries[1]

    assert counts(service.sync(keep_removed=True)) == {"unchanged": 6, "removed": 1}
    assert stored()[1].gone
    assert counts(service.sync(keep_removed=True)) == {"unchanged": 6}
    service.sync()
    assert 1 not in stored()


@each_product
def test_a_new_query_takes_effect_at_once(service):
    field = {"jira": "project", "confluence": "space"}[service.action]
    service.entries[1].group, service.entries[2].group = "OLD", "NEW"

    def sync_groups(groups):
        query = f"{field} in ({groups}) order by updated DESC"
        keys = {service.scope_key: [], service.query_key: query}
        return counts(service.sync(list_all_every="12h", **keys))

    assert sync_groups("ENG, OLD") == {"added": 6}
    assert sync_groups("ENG, NEW") == {"added": 1, "unchanged": 5, "removed": 1}


@each_product
def test_a_new_extractor_reads_everything_again(service, monkeypatch):
    service.sync(list_all_every="12h")
    service.entries[1].html = "<p>As the new extractor sees it.</p>"
    monkeypatch.setattr(extract, "VERSION", extract.VERSION + 1)

    assert counts(service.sync(list_all_every="12h")) == {"changed": 1, "unchanged": 6}


@each_product
def test_a_bad_query_is_explained_in_the_services_words(service):
    assert "QL Query" in service.sync(**{service.query_key: "nonsense"}).error


@each_product
def test_a_query_that_matches_nothing_says_so(service):
    assert "TYPO" in service.sync(**{service.scope_key: "TYPO"}).progress["notes"][0]


@any_one
def test_a_listing_that_goes_in_circles_ends(service):
    service.entries |= {n: Entry(n) for n in range(8, 20)}
    service.before = lambda path, query: (
        query.update(nextPageToken="t3") if query.get("nextPageToken") == "t12" else None
    )

    assert "repeats" in service.sync().error


@any_one
def test_an_expired_cursor_starts_the_listing_again(service):
    on_search(service, 2, lambda: json_reply({"errorMessages": ["Token expired"]}, 400))

    assert counts(service.sync()) == {"added": 7}


@any_one
@pytest.mark.parametrize("status", [400, 429])
def test_a_retry_has_the_patience_of_a_new_run(service, engine, status):
    refusal = json_reply({}, status, {"Retry-After": "0"})
    service.before = lambda path, query: refusal if "nextPageToken" in query else None
    job = service.sync(retry_attempts=0)
    assert job.status == "failed"

    on_search(service, 1, lambda: refusal)
    lifecycle.retry_failed(job)
    engine.drain()
    job.refresh_from_db()
    assert counts(job) == {"added": 7}


@only("confluence-cloud")
def test_a_next_link_without_a_position_fails_the_step(service):
    service.sync()
    lost = json_reply({"results": [], "_links": {"next": "/rest/api/content/search?page=2"}})
    on_search(service, 2, lambda: lost)

    assert "next page" in service.sync().error
    assert len(stored()) == 7


@only("jira-datacenter")
@pytest.mark.parametrize("status", [403, 500])
def test_an_issue_whose_comments_cannot_be_read_keeps_its_text(service, status):
    service.sync()
    service.edit(2, html="<p>New text.</p>", comments=["<p>Remark.</p>"] * 3)
    service.edit(8)
    service.before = lambda path, query: Reply("", status) if path == "issue/2/comment" else None

    assert counts(service.sync()) == {"added": 1, "unchanged": 7, "failed_items": 1}
    assert "Some text." in stored()[2].content_markdown
    service.before = lambda path, query: None
    assert counts(service.sync()) == {"changed": 1, "unchanged": 7}


@only("confluence-cloud", "confluence-datacenter")
def test_a_page_that_breaks_every_answer_with_its_body_keeps_its_text(service):
    service.sync()
    service.edit(2, html="<p>New text.</p>")
    service.edit(3, html="<p>New text.</p>")

    def break_on_page_two(path, query):
        usual = service.route(path, query, signed_in=True)
        broken = "body" in query.get("expand", "") and "Item 2" in str(usual.body)
        return Reply("", 500) if broken else usual

    service.before = break_on_page_two

    assert counts(service.sync()) == {"changed": 1, "unchanged": 6, "failed_items": 1}
    assert "Some text." in stored()[2].content_markdown


@any_one
@pytest.mark.parametrize(("status", "paths"), [(500, ("issue", "search")), (503, ("issue",))])
def test_an_outage_while_reading_is_not_blamed_on_the_items(service, status, paths):
    service.sync()
    service.edit(2, comments=["<p>Remark.</p>"] * 3)
    del service.entries[1]
    service.asked.clear()
    service.before = lambda path, query: (
        Reply("", status) if path.startswith(paths) and len(service.asked) > 2 else None
    )
    job = service.sync()

    assert (job.status, job.progress["failed_items"], len(stored())) == ("failed", 0, 7)


@any_one
def test_an_oversize_page_is_asked_for_once_and_the_next_in_full(service, monkeypatch):
    monkeypatch.setattr("jobs.execution.SLICE_SECONDS", 0)
    service.entries[2].html = "x" * 20_000_001
    service.sync()
    in_full = [query.get("nextPageToken") for query in searches(service) if "expand" in query]

    assert (in_full.count(None), "t3" in in_full) == (1, True)


@each_product
def test_one_huge_or_odd_item_does_not_stop_the_rest(service):
    service.entries[2].html = "x" * 20_000_001
    service.entries[3].html = "<p>NUL \0 and half \ud800 a pair</p>"

    assert counts(service.sync()) == {"added": 6, "failed_items": 1}


@only("jira-cloud", "jira-datacenter")
def test_an_issue_has_its_facts_code_and_every_comment(service):
    code = '<div class="code panel"><pre class="code-java">if (a &lt; b)\n  go();</pre></div>'
    service.edit(1, html=code, comments=["<p>Only <b>one</b>.</p>"])
    service.edit(2, comments=[f"<p>Remark {n}.</p>" for n in range(8)])
    service.sync()

    assert stored()[1].content_markdown.strip() == (
        "# ENG-1: Item 1\n\n- Status: Open\n\n```java\nif (a < b)\n  go();\n```\n\n"
        "## Comments\n\n### Support, 2020-02-03\n\nOnly **one**."
    )
    assert stored()[1].url == f"{service.base_url}/browse/ENG-1"
    assert all(f"Remark {n}." in stored()[2].content_markdown for n in range(8))
    assert {path for path, _ in service.asked if "issue" in path} == {"issue/2/comment"}
    assert counts(service.sync(comments=False)) == {"changed": 2, "unchanged": 5}


@any_one
def test_comments_without_end_fail_only_their_issue(service, monkeypatch):
    monkeypatch.setattr("crawler.connectors.jira.MAX_SIZE", 1000)
    service.edit(1, comments=["<p>Again.</p>"] * 3)
    endless = json_reply({"total": 10**9, "comments": [{"renderedBody": "<p>Again.</p>"}]})
    service.before = lambda path, query: endless if path.endswith("comment") else None

    assert counts(service.sync()) == {"added": 6, "failed_items": 1}


@only("confluence-cloud", "confluence-datacenter")
def test_a_page_keeps_its_code_macro(service):
    service.entries[1].html = (
        '<ac:structured-macro ac:name="code"><ac:parameter ac:name="language">xml</ac:parameter>'
        "<ac:plain-text-body><![CDATA[<a>\n  &amp;\n</a>]]></ac:plain-text-body>"
        "</ac:structured-macro>"
    )
    service.sync()

    assert stored()[1].content_markdown.strip() == "# Item 1\n\n```xml\n<a>\n  &amp;\n</a>\n```"


@only("jira-cloud", "confluence-cloud")
def test_a_scoped_token_goes_through_the_gateway_and_links_do_not(service, site):
    service.prefix, browsed = "/ex/product/cloud-id", site()

    job = service.sync(base_url=browsed.url, api_url=service.server.url + service.prefix)

    assert counts(job) == {"added": 7}
    assert stored()[1].url.startswith(browsed.url) and not browsed.requests


@any_one
def test_no_request_is_made_without_trust_or_with_another_origins_secret(service, engine, site):
    assert "private address" in engine.run(definition(service), trusted=False).error
    secrets.save("token", service.token, site().url)
    assert "may not go to" in service.sync().error
    assert not service.server.requests


@any_one
def test_a_step_needs_something_to_read(service):
    with pytest.raises(Refused, match="give projects"):
        service.sync(projects=[], jql="ORDER BY created")


@any_one
def test_an_issue_whose_fields_fail_to_load_is_never_stored_in_part(service):
    service.entries[2].broken = True
    assert counts(service.sync()) == {"added": 6, "failed_items": 1}

    service.entries[2].broken = False
    service.sync()
    assert "Some text." in stored()[2].content_markdown


@only("confluence-cloud", "confluence-datacenter")
def test_a_mention_has_the_persons_name(service):
    attribute = "account-id" if service.cloud else "userkey"
    mention = f'<ac:link><ri:user ri:{attribute}="{{}}" /></ac:link>'.format
    for number in (1, 2):
        service.edit(number, html=f"<p>Ask {mention('557058:ab-12')} or {mention('left')}.</p>")
    service.sync()

    assert "Ask @Release <Manager> or @user." in stored()[2].content_markdown.replace("\\", "")
    assert [path for path, _ in service.asked].count("user") == 2


@only("confluence-cloud")
def test_a_403_for_a_bad_credential_is_told_in_the_services_words(service):
    refusal = {"statusCode": 403, "message": "Current user not permitted to use Confluence"}
    service.before = lambda path, query: json_reply(refusal, 403)
    error = service.sync().error

    assert error.startswith("Not signed in") and refusal["message"] in error


@any_one
def test_a_run_under_a_clock_that_was_ahead_hides_no_later_change(service, monkeypatch):
    monkeypatch.setattr(db, "now", timezone.now)
    service.sync()
    with time_machine.travel(timezone.now() + timedelta(days=100)):
        service.sync(list_all_every="12h")
    service.edit(1, html="<p>New.</p>")
    del service.entries[2]

    changes = counts(service.sync(list_all_every="12h"))
    assert changes == {"changed": 1, "unchanged": 5, "removed": 1}
