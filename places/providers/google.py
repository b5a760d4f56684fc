"""Google Places API (New)."""

import math
from typing import Any

from django.conf import settings
from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from jobs.actions import StepFailed
from jobs.errors import Refused
from jobs.outbound.client import Client
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from places import categories
from places.config import Latitude, Longitude
from places.geometry import Circle
from places.search import Place, Search, Text, read_reply

ATTRIBUTION = "Google Maps"
PAGE_SIZE = 20
MOST_RESULTS = 60
MOST_PAGES = 10  # Three are enough, unless pages come short.
BACKOFF = 1.0
_PRICES = ["FREE", "INEXPENSIVE", "MODERATE", "EXPENSIVE", "VERY_EXPENSIVE"]
_PRICE_LEVELS = {f"PRICE_LEVEL_{name}": level for level, name in enumerate(_PRICES)}


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class _Name(_Part):
    text: Text = ""


class _Point(_Part):
    # Google's JSON leaves out a number that is zero.
    latitude: Latitude = 0
    longitude: Longitude = 0


class _Hours(_Part):
    weekday_descriptions: list[Text] = []


class _Credit(_Part):
    provider: Text = ""


class _Place(_Part):
    """Its fields are also the field mask, which sets the price of a request."""

    id: Text
    display_name: _Name = _Name()
    formatted_address: Text = ""
    location: _Point | None = None
    types: list[Text] = []
    rating: float | None = None
    user_rating_count: int | None = None
    price_level: str = ""
    website_uri: Text = ""
    national_phone_number: Text = ""
    international_phone_number: Text = ""
    regular_opening_hours: _Hours = _Hours()
    google_maps_uri: Text = ""
    attributions: list[_Credit] = []

    def as_place(self) -> Place:
        hours = self.regular_opening_hours.weekday_descriptions
        return {
            "place_id": self.id,
            "name": self.display_name.text,
            "formatted_address": self.formatted_address,
            **(self.location.model_dump() if self.location else {}),
            "types": self.types,
            "rating": self.rating,
            "user_ratings_total": self.user_rating_count,
            "price_level": _PRICE_LEVELS.get(self.price_level),
            "website": self.website_uri,
            "phone_number": self.national_phone_number,
            "international_phone_number": self.international_phone_number,
            "opening_hours": {"weekday_text": hours} if hours else None,
            "url": self.google_maps_uri,
            "attribution": ", ".join([ATTRIBUTION, *(c.provider for c in self.attributions)]),
        }


class _Reply(_Part):
    places: list[_Place] = []
    next_page_token: str = ""
    error: Any = None


def find(search: Search, client: Client, key: str) -> None:
    filters = search.filters
    if search.area is None and search.config.location.radius:
        raise Refused("Google needs the latitude and longitude that the radius is measured from")
    # Nearby Search has no paging, no words and no filters, so it serves only the simplest case.
    kind = _type(search) if filters.type else categories.type_named(search.subject)
    simple = kind and not filters.keyword and not filters.needing_google()
    if search.area and search.config.is_nearby and simple and search.config.limit <= PAGE_SIZE:
        body = {
            "includedTypes": [kind],
            "maxResultCount": search.config.limit,
            "locationRestriction": _circle(search.area),
        }
        _keep(search, _ask(client, key, "searchNearby", body))
    else:
        _find_by_text(search, client, key)


def _find_by_text(search: Search, client: Client, key: str) -> None:
    body, received = _text_request(search), 0
    for _ in range(MOST_PAGES):
        reply = _ask(client, key, "searchText", body)
        _keep(search, reply)
        received += len(reply.places)
        if len(search.places) >= search.config.limit:
            return
        if not reply.next_page_token:
            if received >= MOST_RESULTS:
                search.notes.append(f"Google gives {MOST_RESULTS} results at most; more may match")
            return
        body["pageToken"] = reply.next_page_token
    raise StepFailed(f"Google Places was still paging after {MOST_PAGES} pages")


def _text_request(search: Search) -> dict[str, Any]:
    filters = search.filters
    query = search.config.search_query
    # A nearby search has its own "where", but the "in" of "Jack in the Box" is not one.
    if search.config.is_nearby and (
        filters.type or categories.split_type(search.subject.split())[1]
    ):
        query = search.subject
    kind, type_in_words = _type(search), (filters.type or "").rpartition("=")[2].replace("_", " ")
    words = [filters.keyword, query, "" if query and kind else type_in_words]
    body: dict[str, Any] = {"textQuery": " ".join(filter(None, words)), "pageSize": PAGE_SIZE}
    is_category = kind or categories.split_type(search.subject.split())[1]
    if search.area and not is_category:
        # Google restricts the area only for categories. `Search.offer` drops what lies outside.
        body["locationBias"] = _circle(search.area)
    elif search.area:  # Text Search can be restricted only to a rectangle.
        south, west, north, east = search.area.box()
        low, high = {"latitude": south, "longitude": west}, {"latitude": north, "longitude": east}
        body["locationRestriction"] = {"rectangle": {"low": low, "high": high}}
    if kind:
        body |= {"includedType": kind, "strictTypeFiltering": True}
    if filters.min_rating:
        # Google would round 4.2 up to 4.5.
        body["minRating"] = math.floor(filters.min_rating * 2) / 2
    if filters.open_now:
        body["openNow"] = True
    if filters.prices and 0 not in filters.prices:  # A request may not name FREE.
        body["priceLevels"] = [name for name, n in _PRICE_LEVELS.items() if n in filters.prices]
    return body


def _type(search: Search) -> str:
    return categories.google_type(search.filters.type or "")


def _circle(area: Circle) -> dict[str, Any]:
    center = {"latitude": area.latitude, "longitude": area.longitude}
    return {"circle": {"center": center, "radius": area.radius}}


def _keep(search: Search, reply: _Reply) -> None:
    kind = _type(search)
    for place in reply.places:
        if not (kind and place.types) or kind in place.types:
            search.offer(place.as_place())


def _ask(client: Client, key: str, method: str, body: dict[str, Any]) -> _Reply:
    mask = [f"places.{to_camel(name)}" for name in _Place.model_fields]
    mask += ["nextPageToken"] if method == "searchText" else []
    headers = {"X-Goog-Api-Key": key, "X-Goog-FieldMask": ",".join(mask)}
    url = f"{settings.QUAERO.places.google_url.rstrip('/')}/v1/places:{method}"
    response = client.request("POST", url, headers=headers, json=body, retries=3, backoff=BACKOFF)
    if response.ok and not (reply := read_reply(_Reply, response, "Google Places")).error:
        return reply
    reason = _reason(response).replace(key, "[key]")[:500]
    raise StepFailed(f"Google Places answered HTTP {response.status}{reason}")


def _reason(response: Response) -> str:
    try:
        error = response.json()["error"]
        return f" {error.get('status', '')}: {error['message']}"
    except (RequestFailed, LookupError, TypeError, AttributeError):
        return ""
