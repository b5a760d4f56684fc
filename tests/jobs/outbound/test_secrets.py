import traceback

import pytest
from pydantic import ValidationError

from jobs.errors import Refused
from jobs.outbound import secrets
from jobs.outbound.credentials import Credentials
from jobs.outbound.urls import clean_url
from jobs.utils.values import describe
from tests.jobs.outbound.helpers import failure

WIKI = "https://wiki.test"
VALUE = "hunter2"

pytestmark = pytest.mark.django_db


def test_each_kind_of_credential_becomes_its_header():
    for name in ("a", "b", "c"):
        secrets.save(name, f"{name}-value", "WIKI.test:443/some/page")
    bearer = Credentials(bearer="{a}", cookies="{b}", headers={"X-Key": "{c}"})

    assert bearer.headers_for(f"{WIKI}/x") == {
        "Authorization": "Bearer a-value",
        "Cookie": "b-value",
        "X-Key": "c-value",
    }
    basic = Credentials(username="me", password="{a}").headers_for(f"{WIKI}/")
    assert basic == {"Authorization": "Basic bWU6YS12YWx1ZQ=="}


@pytest.mark.parametrize(
    "url",
    ["http://wiki.test/", f"{WIKI}:8443/", "https://a.wiki.test/", "https://wiki.test.other.test/"],
)
def test_a_secret_goes_to_no_other_origin(url):
    secrets.save("token", VALUE, WIKI)
    credentials = Credentials(bearer="{token}", cookies="{token}", headers={"X-Key": "{token}"})

    assert credentials.headers_for(url) == {}
    credentials.check([url, f"{WIKI}/"])
    with pytest.raises(Refused, match=f"only to {WIKI}$") as caught:
        credentials.check([url])
    assert VALUE not in str(caught.value)


def test_a_password_is_not_sent_without_its_username():
    secrets.save("user", "me", "https://other.test")
    secrets.save("token", VALUE, WIKI)

    assert Credentials(username="{user}", password="{token}").headers_for(f"{WIKI}/") == {}


def test_a_secret_without_an_origin_goes_only_to_services_in_the_settings(configure):
    secrets.save("token", VALUE)
    configure(source_manager_url="https://sources.test/api")

    assert secrets.reveal("{token}", "https://sources.test/other") == VALUE
    with pytest.raises(Refused, match="has no origin"):
        secrets.reveal("{token}", WIKI)


def test_a_variable_stands_over_the_table(monkeypatch):
    with pytest.raises(Refused, match="QUAERO_VAR_WIKI_TOKEN"):
        secrets.reveal("{wiki-token}", WIKI)
    secrets.save("wiki-token", "stored", WIKI)
    monkeypatch.setenv("QUAERO_VAR_WIKI_TOKEN", VALUE)
    monkeypatch.setenv("QUAERO_VAR_WIKI_TOKEN_ORIGIN", WIKI)

    assert secrets.reveal("{wiki-token}", WIKI) == VALUE


@pytest.mark.parametrize("value", ["", f"{VALUE}\r\nX: y", f"{VALUE}\0", VALUE * 5000], ids=len)
def test_a_value_that_cannot_be_a_header_is_refused_unquoted(value):
    with pytest.raises(Refused) as caught:
        secrets.save("token", value, WIKI)
    assert VALUE not in str(caught.value)


def test_a_value_written_in_a_definition_is_refused_unquoted():
    with pytest.raises(ValidationError) as caught:
        Credentials(bearer=VALUE)
    assert VALUE not in describe(caught.value)


@pytest.mark.parametrize("url", ["https://me:{}@a.test/", "me:{}@a.test", "https://me:{}@[bad"])
def test_a_password_in_a_url_is_refused_unquoted(url):
    with pytest.raises(ValueError) as caught:
        clean_url(url.format(VALUE))
    assert VALUE not in str(caught.value)


@pytest.mark.parametrize("ending", ["\nX: y", "☃"])
def test_a_header_that_cannot_be_sent_is_not_quoted(site, ending):
    error = failure(site().url + "/", headers={"Authorization": VALUE + ending})

    assert error.code == "bad_request"
    assert VALUE not in "".join(traceback.format_exception(error))
