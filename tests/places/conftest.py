import pytest

from jobs.outbound.throttle import Limits
from quaero.config import Places
from tests.support import providers


@pytest.fixture
def provider(site, configure, monkeypatch):
    """Starts one server for all the providers: `provider(routes, api_key=...)`."""
    monkeypatch.setattr("places.providers.google.BACKOFF", 0)
    monkeypatch.setattr("places.action.OPENSTREETMAP_LIMITS", Limits(delay=0))

    def start(routes, *, geocoder=False, api_key=""):
        server = site(routes)
        urls = {"google_url": server.url, "overpass_url": f"{server.url}/api/interpreter"}
        geocoder_url = server.url if geocoder else ""
        configure(places=Places(api_key=api_key, geocoder_url=geocoder_url, **urls))
        return server

    return start


@pytest.fixture
def osm(provider):
    return lambda *elements: provider({"/api/interpreter": providers.overpass(elements)})


@pytest.fixture
def find(engine):
    """Runs a search for cafes within a kilometre of 47.6, -122.3, unless told otherwise."""

    def run(**config):
        location = {"latitude": 47.6, "longitude": -122.3, "radius": 1000}
        config = {"search_query": "cafes", "location": location} | config
        return engine.run({"steps": [{"action": "places_search", "config": config}]})

    return run
