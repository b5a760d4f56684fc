"""Reads the dashboard's replies as a visitor would."""

from lxml import html


def text_of(reply, selector="main"):
    found = html.fromstring(reply.text).cssselect(selector)
    return " ".join(" ".join(" ".join(element.itertext()) for element in found).split())


def press(client, path, verb, **fields):
    """Presses a button, and returns the page that it leads to."""
    return client.post(path, {"verb": verb, **fields}, follow=True)
