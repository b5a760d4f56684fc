import io
import time

import pytest
import requests
from django.core.cache import cache
from django.core.management import call_command
from django.test import Client

from jobs.errors import Refused
from quaero import signin
from tests.support.programs import free_port
from tests.support.waiting import wait_until

PASSWORD = "a long and odd phrase"


@pytest.fixture(autouse=True)
def forget_guesses():
    cache.clear()


def run(*arguments):
    call_command(*arguments, stdout=(output := io.StringIO()))
    return output.getvalue().strip()


def test_a_link_works_once(db):
    link = run("signin")
    first, second = Client(), Client()
    assert second.head(link).status_code == 405
    assert first.get(link, follow=True).context["user"].is_superuser
    for used_or_broken in (link, link[:-3], f"{link}%00é", "/signin/link"):
        assert second.get(used_or_broken).status_code == 403
    assert second.get("/").status_code == 302
    assert first.get(link).url == "/"


def test_users_are_added_listed_and_removed(db, client):
    run("users", "add", "admin", "--viewer")
    assert client.get(run("signin", "admin"), follow=True).context["may_change"] is False
    assert Client().get(run("signin"), follow=True).context["may_change"] is True
    assert run("users", "list").split()[4:6] == ["admin", "viewer"]
    for name in ("admin", "two words", "x" * 200):
        with pytest.raises(Refused, match="Cannot add"):
            run("users", "add", name)
    run("users", "remove", "admin")
    assert client.get("/").status_code == 302
    with pytest.raises(Refused, match="No user"):
        run("signin", "admin")


def test_a_password_is_read_from_standard_input(db, client, monkeypatch):
    signin.add_user("editor", viewer=False)
    monkeypatch.setattr("sys.stdin", io.StringIO(f"password\n{PASSWORD}\r\n"))
    with pytest.raises(Refused, match="too common"):
        run("users", "password", "editor")
    run("users", "password", "editor")
    form = {"username": "editor", "password": PASSWORD, "next": "https://elsewhere.example/"}
    assert client.post("/signin", form).url == "/"


def test_guessing_is_slowed_for_that_name_alone(db, client, time_machine):
    for name in ("one", "two"):
        signin.set_password(signin.add_user(name, viewer=True), PASSWORD)

    def attempt(name, password, path="/signin"):
        return Client().post(path, {"username": name, "password": password}).status_code

    assert [attempt("one", f"guess {n}") for n in range(6)] == [200] * 5 + [429]
    assert attempt("one", PASSWORD) == attempt(" ｏne", PASSWORD) == 429
    assert attempt("two", PASSWORD) == 302
    time_machine.move_to(time.time() + 301)
    assert attempt("one", PASSWORD) == 302


def test_serve_works_at_the_address_it_prints(install):
    port = free_port("127.0.0.2")
    process = install.start("serve", "--host", "127.0.0.2", "--port", port)
    link = wait_until(lambda: process.output().partition("Sign in at ")[2].strip())
    assert link.startswith(f"http://127.0.0.2:{port}/")
    assert "Overview" in requests.get(link, timeout=60).text
    other_name = requests.get(link, headers={"Host": "other.example"}, timeout=60)
    assert other_name.status_code == 400 and "public_url" in other_name.text


def test_a_password_leaves_a_link_working_and_a_link_may_set_one(db, client):
    user = signin.add_user("guest", viewer=True)
    link = signin.link("guest")
    signin.set_password(user, "a phrase soon forgotten")
    client.get(link)
    twice = {"new_password1": PASSWORD, "new_password2": PASSWORD}
    assert "Your password is set" in client.post("/password", twice, follow=True).text

    other = Client()
    assert other.post("/signin", {"username": "guest", "password": PASSWORD}).url == "/"
    assert "old_password" in other.post("/password", twice).context["form"].errors


def test_a_deactivated_user_is_listed_explained_and_removed(django_user_model):
    django_user_model.objects.create_user("gone", is_active=False)
    assert run("users", "list").split()[4:6] == ["gone", "deactivated"]
    for command in (["users", "add"], ["signin"]):
        with pytest.raises(Refused, match="is deactivated"):
            run(*command, "gone")
    assert run("users", "remove", "gone") == "Removed gone"
