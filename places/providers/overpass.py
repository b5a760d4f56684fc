"""OpenStreetMap, through an Overpass server. It needs no account."""

import html
import unicodedata
from dataclasses import dataclass
from urllib.parse import urlencode

import regex
from django.conf import settings
from pydantic import BaseModel

from jobs.actions import StepFailed
from jobs.errors import Refused
from jobs.outbound import throttle
from jobs.outbound.client import Client
from jobs.outbound.urls import clean_url, host_of
from jobs.utils.text import storable
from places import categories
from places.config import Latitude, Longitude
from places.providers import nominatim
from places.search import Place, Search, Text, read_reply

ATTRIBUTION = "© OpenStreetMap contributors"
LICENCE_URL = "https://www.openstreetmap.org/copyright"
QUERY_SECONDS = 25
REQUEST_SECONDS = QUERY_SECONDS + 20  # The server may queue a query for 15 s before it runs.
# Seconds to stay away after each status. The public server's rules ask for 30 after a 429.
RESTS = {429: 30.0, 504: 5.0}
# The keys that make something a place to go to, rather than a street or a border.
_KINDS = ("amenity", "shop", "tourism", "leisure", "office", "craft", "healthcare", "railway")


class _Point(BaseModel):
    lat: Latitude | None = None
    lon: Longitude | None = None


class _Element(_Point):
    type: Text
    id: int
    center: _Point | None = None
    tags: dict[str, Text] = {}

    def tag(self, *keys: str) -> str:
        return next((self.tags[key] for key in keys if key in self.tags), "")

    def mentions(self, words: list[str]) -> bool:
        text = _fold(" ".join(self.tag(key) for key in ("name", "name:en", "brand", "cuisine")))
        return all(_fold(word) in text for word in words)

    def has_any(self, tags: list[str]) -> bool:
        return any(f"{key}={value}" in tags for key, value in self.tags.items())

    def as_place(self) -> Place:
        point = self.center or self
        street = f"{self.tag('addr:housenumber')} {self.tag('addr:street')}".strip()
        address = [street, self.tag("addr:city"), self.tag("addr:postcode")]
        hours = self.tag("opening_hours")
        located = point.lat is not None and point.lon is not None
        return {
            "place_id": f"{self.type}/{self.id}",
            "name": self.tag("name", "brand", "operator"),
            "formatted_address": ", ".join(filter(None, address)),
            **({"latitude": point.lat, "longitude": point.lon} if located else {}),
            "types": [self.tags[key] for key in _KINDS if key in self.tags],
            "website": self.tag("website", "contact:website"),
            "phone_number": self.tag("phone", "contact:phone"),
            "opening_hours": {"weekday_text": [hours]} if hours else None,
            "url": f"https://www.openstreetmap.org/{self.type}/{self.id}",
            "attribution": f"{ATTRIBUTION}, {LICENCE_URL}",
        }


class _Reply(BaseModel):
    elements: list[_Element]
    remark: Text = ""


@dataclass
class _Wanted:
    """A query as tags and words. "Thai restaurants" is a kind with a word, or else a name."""

    words: list[str]
    qualifiers: list[str]
    tags: list[str]

    @classmethod
    def of(cls, subject: str) -> "_Wanted":
        words = _words(subject)
        qualifiers, kind = categories.split_type(words)
        return cls(words, qualifiers, categories.osm_tags(kind) if kind else [])

    def selectors(self) -> list[str]:
        # A word is only letters and digits, so it needs no escaping.
        by_name = [f'["name"~"{max(self.words, key=len)}",i]'] if self.qualifiers else []
        by_cuisine = [s.replace('"name"', '"cuisine"') for s in by_name if not self.tags]
        return [*map(_selector, self.tags), *by_name, *by_cuisine]

    def matches(self, element: _Element) -> bool:
        if not self.qualifiers:
            return True
        if element.has_any(self.tags):
            return element.mentions(self.qualifiers)
        return bool(element.tag(*_KINDS)) and element.mentions(self.words)


def find(search: Search, client: Client) -> None:
    if names := search.filters.needing_google():
        raise Refused(
            f"OpenStreetMap has no data to apply {' or '.join(names)} to. Remove the filter, "
            "or use Google with a key (QUAERO_PLACES_API_KEY)"
        )
    keywords = _words(search.filters.keyword or "")
    wanted = _Wanted.of(search.subject or ("" if search.filters.type else " ".join(keywords)))
    qualifiers, tags = _read_type(search.filters.type or "")
    types, keywords = [_selector(tag) for tag in tags], keywords + qualifiers
    both = [(a, b) for a in wanted.selectors() or [""] for b in types or [""] if a or b]
    if not both:
        raise Refused("search_query has no words to look for")
    area = search.area = search.area or nominatim.locate(search, client)
    around = f"(around:{area.radius:g},{area.latitude:.7f},{area.longitude:.7f})"
    union = "".join(f"nwr{a}{b if b != a else ''}{around};" for a, b in both)
    # No count on `out`: it would keep the lowest ids, not the nearest places.
    for element in _ask(client, f"[out:json][timeout:{QUERY_SECONDS}];({union});out center;"):
        if wanted.matches(element) and element.mentions(keywords):
            search.offer(element.as_place())
    if search.subject and search.config.location.latitude is not None:
        _prefer_the_whole_name(search, wanted)
    if not search.places and wanted.qualifiers:
        words = " ".join(wanted.qualifiers)
        search.notes.append(f"On OpenStreetMap, {words!r} must be in a place's name or cuisine")
    search.places = dict(sorted(search.places.items(), key=lambda item: item[1]["distance_m"]))


def _prefer_the_whole_name(search: Search, wanted: _Wanted) -> None:
    """Only the places found can tell "Jack in the Box" from "Starbucks in Seattle"."""
    query = search.config.search_query
    if query == search.subject:
        return
    whole = _words(_fold(query))
    named = {
        key: place
        for key, place in search.places.items()
        if _words(_fold(place["name"]))[: len(whole)] == whole
    }
    if named:
        search.places = named
    elif search.places and wanted.qualifiers:
        search.notes.append(f"No place here is named {query!r}; these match {search.subject!r}")


def _read_type(kind: str) -> tuple[list[str], list[str]]:
    """Words to find, and tags. Google's "thai_restaurant" is a restaurant with the word "thai"."""
    if regex.fullmatch(r"[\w:]+=[\w:-]+", kind):
        return [], [kind]
    qualifiers, name = categories.split_type(_words(kind.replace("_", " ")))
    if kind and (not name or (qualifiers and name != "restaurant")):
        raise Refused(
            f"The type {kind!r} has no known OpenStreetMap tag; give the tag itself, "
            'like "shop=bicycle"'
        )
    return qualifiers, categories.osm_tags(name) if name else []


def _selector(tag: str) -> str:
    key, value = tag.split("=")
    return f'["{key}"="{value}"]'


def _words(text: str) -> list[str]:
    return regex.findall(r"\w+", unicodedata.normalize("NFC", text))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _ask(client: Client, query: str) -> list[_Element]:
    url = clean_url(settings.QUAERO.places.overpass_url)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    body = urlencode({"data": query}).encode()
    for _ in range(2):
        response = client.request("POST", url, headers=headers, body=body, timeout=REQUEST_SECONDS)
        if response.status not in RESTS:
            break
        throttle.block(host_of(url), response.retry_after or RESTS[response.status])
    reason = "" if response.body.lstrip().startswith(b"{") else _reason_in_html(response.body)
    if reason or not response.ok:
        busy = ": it is busy, so try again later" if response.status in RESTS else ""
        raise StepFailed(f"Overpass answered HTTP {response.status}{busy}{reason}")
    reply = read_reply(_Reply, response, "Overpass")
    # A query that ran out of time or memory still answers 200, with some places or none.
    if "error" in reply.remark.lower():
        raise StepFailed(f"Overpass could not finish: {reply.remark}")
    return reply.elements


def _reason_in_html(body: bytes) -> str:
    """An error that comes before any result is a web page, even under status 200."""
    found = regex.search(r">Error</strong>:([^<]*)", body[:20_000].decode(errors="replace"))
    return f". {storable(' '.join(html.unescape(found[1]).split()), 300)}" if found else ""
