"""Turns the "in Seattle" of a query into a point, if the operator has named a geocoder."""

import hashlib

from django.conf import settings
from pydantic import BaseModel, RootModel

from jobs.actions import StepFailed
from jobs.errors import Refused
from jobs.models import State
from jobs.outbound import throttle
from jobs.outbound.client import Client
from jobs.outbound.urls import clean_url, host_of
from places import categories
from places.config import Latitude, Longitude
from places.geometry import DEFAULT_RADIUS, Circle
from places.search import Search, Text, read_reply

# The public server allows scheduled jobs four requests a minute, and wants results kept.
PUBLIC_HOST, PUBLIC_GAP = "nominatim.openstreetmap.org", 15


class _Match(BaseModel):
    lat: Latitude
    lon: Longitude
    display_name: Text = ""


def locate(search: Search, client: Client) -> Circle:
    name = categories.split_query(search.config.search_query)[1]
    if not name or not settings.QUAERO.places.geocoder_url:
        raise Refused(
            "OpenStreetMap needs a location: set its latitude and longitude. To write "
            '"cafes in Seattle" instead, set geocoder_url or a Google api_key under [places]'
        )
    match = _look_up(name, client)
    area = Circle(match.lat, match.lon, search.config.location.radius or DEFAULT_RADIUS)
    search.notes.append(f"Searched within {area.radius:g} m of {match.display_name or name}")
    return area


def _look_up(name: str, client: Client) -> _Match:
    url = settings.QUAERO.places.geocoder_url.rstrip("/").removesuffix("/search")
    url = clean_url(f"{url}/search")
    key = "geocoded:" + hashlib.sha256(f"{url} {name.casefold()}".encode()).hexdigest()
    if known := State.objects.filter(name=key).first():
        return _Match(**known.value)
    response = client.request("GET", url, params={"q": name, "format": "jsonv2", "limit": 1})
    if host_of(url) == PUBLIC_HOST:
        throttle.block(PUBLIC_HOST, PUBLIC_GAP)
    if not response.ok:
        raise StepFailed(f"The geocoder answered HTTP {response.status}")
    matches = read_reply(RootModel[list[_Match]], response, "The geocoder").root
    if not matches:
        raise StepFailed(f"The geocoder knows no place called {name!r}")
    State.objects.update_or_create(name=key, defaults={"value": matches[0].model_dump()})
    return matches[0]
