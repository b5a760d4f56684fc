import io
import json

import pytest
from django.core.management import call_command

from jobs.errors import Refused
from jobs.models import JobDefinition
from jobs.sources import inbox
from tests.support.sources import URL, created

pytestmark = pytest.mark.django_db


def sources(*arguments):
    output = io.StringIO()
    call_command("sources", *arguments, "--json", stdout=output)
    return [json.loads(line) for line in output.getvalue().splitlines()]


def test_a_source_from_adding_to_deleting():
    options = ["--name", "Wiki", "--rate-limit", "4", "--tag", "a", "--auth", "bearer={token}"]
    (added,) = sources("add", URL, *options)
    assert (added["interval_minutes"], added["auth"]) == (90, {"bearer": "{token}"})
    assert JobDefinition.objects.get().trusted_origins == ["127.0.0.1:9"]
    (changed,) = sources("update", "Wiki", "--tag", "", "--max-depth", "-1")
    assert (changed["tags"], changed["interval_minutes"], changed["rate_limit"]) == ([], 135, 4)
    assert sources("disable", URL)[0]["health"] == "disabled"
    sources("delete", added["id"])
    assert sources("list") == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add"], "needs a URL"),
        (["add", URL, "--include", "("], "not a regular expression"),
        (["add", URL, "--schedule", "daily", "--disabled"], "five fields"),
        (["add", URL, "--auth", "bearer=in-the-clear"], "name a secret"),
        (["add", URL, "--rate-limit", "fast"], "not a duration"),
        (["show", "nobody"], "No source"),
        (["replay", "9" * 30], "No dead event"),
        (["reconcile"], "SOURCE_MANAGER_URL"),
    ],
)
def test_bad_input_is_refused(arguments, cause):
    with pytest.raises(Refused, match=cause):
        sources(*arguments)


def test_replaying_goes_on_past_an_event_that_fails_again():
    inbox.set_aside("1-0", b"{", "not JSON")
    inbox.set_aside("2-0", created().encode(), "The manager was down")
    with pytest.raises(Refused, match="failed again"):
        sources("replay")
    (dead,) = sources("dead")
    assert (dead["body"], len(sources("list"))) == ("{", 1)
    sources("discard", str(dead["id"]))
    assert sources("dead") == []
