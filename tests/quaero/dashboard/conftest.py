import pytest

from tests.support.sites import page


@pytest.fixture
def manual(site):
    """A small site with a broken link and a link that leads off it."""
    links = ["foxes", "owls", "missing", "https://elsewhere.example/"]
    return site(
        {
            "/": page("Home", *links),
            "/foxes": page("Foxes", text="The red fox hunts at dusk."),
            "/owls": page("Owls", text="The barn owl hunts at night."),
        }
    )


@pytest.fixture
def script(engine):
    """Saves a definition whose one step needs no network."""

    def define(name="test", *, config=None, **keys):
        steps = [{"name": "work", "action": "script", "config": config or {}}]
        return engine.define({"id": name, "steps": steps, **keys})

    return define
