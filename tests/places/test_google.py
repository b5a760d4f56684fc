import json

import pytest

from jobs import logs
from jobs.definitions.parsing import parse
from jobs.errors import Refused
from tests.support.providers import GOOGLE_KEY, google, google_error, in_turn
from tests.support.sites import Reply, json_reply

TEXT = "/v1/places:searchText"
QUOTA = google_error(429, "RESOURCE_EXHAUSTED", "Quota exceeded")


def place(number, north=0.0, **fields):
    location = {"latitude": 47.6 + north, "longitude": -122.3}
    name = {"text": f"Cafe {number}"}
    return {"id": f"p{number}", "displayName": name, "location": location} | fields


def ids(job):
    assert job.status == "completed", job.error
    return [place["place_id"] for place in job.progress["places"]]


@pytest.fixture
def serve(provider):
    return lambda *places: provider(google(places), api_key=GOOGLE_KEY)


def test_a_text_search_keeps_its_results_in_the_progress(serve, find):
    details = {"rating": 4.4, "userRatingCount": 9, "priceLevel": "PRICE_LEVEL_MODERATE"}
    server = serve(place(1, formattedAddress="1 Pike St", types=["cafe"], **details))
    progress = find(search_query="coffee in Seattle", location={}).progress

    assert json.loads(server.requests[0].body)["textQuery"] == "coffee in Seattle"
    assert (progress["search_type"], progress["total_results"]) == ("text_search", 1)
    assert progress["places"] == [
        {
            "place_id": "p1",
            "name": "Cafe 1",
            "formatted_address": "1 Pike St",
            "latitude": 47.6,
            "longitude": -122.3,
            "types": ["cafe"],
            "rating": 4.4,
            "user_ratings_total": 9,
            "price_level": 2,
            "attribution": "Google Maps",
        }
    ]


@pytest.mark.parametrize(("wanted", "got", "pages"), [(5, 5, 1), (30, 30, 2), (0, 60, 3)])
def test_it_pages_only_as_far_as_it_must(serve, find, wanted, got, pages):
    server = serve(*map(place, range(70)))
    job = find(max_results=wanted)

    assert (len(set(ids(job))), len(server.requests)) == (got, pages)
    assert bool(job.progress["notes"]) == (got == 60)


def test_a_plain_nearby_search_uses_the_nearby_route(serve, find):
    server = serve(place(1))

    assert ids(find(search_type="nearby_search", search_query="Restaurants near here")) == ["p1"]
    assert json.loads(server.requests[0].body)["includedTypes"] == ["restaurant"]


@pytest.mark.parametrize(
    ("query", "sent"),
    [("Jack in the Box", "Jack in the Box"), ("thai cafes near me", "thai cafes")],
)
def test_a_nearby_search_drops_where_but_keeps_a_name_whole(serve, find, query, sent):
    server = serve(place(1))
    find(search_type="nearby_search", search_query=query)

    assert json.loads(server.requests[0].body)["textQuery"] == sent


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"min_rating": 4.2}, ["p2", "p3"]),
        ({"max_price": 1}, ["p1", "p2"]),
        ({"min_price": 1, "max_price": 3}, ["p2"]),
        ({"type": "bakery", "open_now": True}, ["p3"]),
    ],
)
def test_filters_and_the_radius_are_exact(serve, find, filters, expected):
    serve(
        place(1, rating=4.1, priceLevel="PRICE_LEVEL_FREE", types=["cafe"]),
        place(2, rating=4.2, priceLevel="PRICE_LEVEL_INEXPENSIVE", types=["cafe"]),
        place(3, north=0.0089, rating=5, types=["bakery"]),
        place(4, north=0.0091, rating=5, types=["bakery"]),
    )

    assert ids(find(search_type="nearby_search", filters=filters)) == expected


def test_both_spellings_of_location_and_filters_mean_the_same():
    step = '[[steps]]\naction = "places_search"\nsearch_query = "x"\n'
    flat = 'location_latitude = 1\nlocation_longitude = 2\nfilter_type = "bar"\n'
    nested = 'location = {latitude = 1, longitude = 2}\nfilters.type = "bar"\n'

    assert parse(step + flat, "x").definition == parse(step + nested, "x").definition
    with pytest.raises(Refused, match="filter_type and its table"):
        parse(step + flat + 'filters.type = "pub"', "x")


def test_no_match_is_a_success(serve, find):
    serve()

    assert ids(find()) == []


def test_a_passing_429_is_retried(provider, find):
    provider({TEXT: in_turn(QUOTA, google([place(1)])[TEXT])}, api_key=GOOGLE_KEY)

    assert ids(find()) == ["p1"]


@pytest.mark.parametrize(
    ("route", "error"),
    [
        (QUOTA, "HTTP 429 RESOURCE_EXHAUSTED: Quota exceeded"),
        (google_error(403, "PERMISSION_DENIED", "Billing is off"), "Billing is off"),
        (Reply("<h1>Sign in to the network</h1>"), "not JSON"),
        (json_reply({"places": [{"name": "places/x"}]}), "unexpected reply"),
        (json_reply({"nextPageToken": "again"}), "still paging"),
        (in_turn(json_reply({"places": [place(1)], "nextPageToken": "2"}), QUOTA), "HTTP 429"),
    ],
)
def test_a_failure_is_never_an_empty_result(provider, find, route, error):
    provider({TEXT: route}, api_key=GOOGLE_KEY)
    job = find()

    assert job.status == "failed"
    assert error in job.error
    assert "places" not in job.progress


def test_a_bad_key_fails_at_once_and_is_not_repeated(provider, find):
    server = provider(google([]), api_key="wrong-key")
    job = find()

    assert "API key [key] not valid" in job.error
    assert len(server.requests) == 1
    assert not logs.of_tree(job).filter(message__contains="wrong-key").exists()


def test_the_key_may_be_a_secret(provider, find, monkeypatch):
    server = provider(google([place(1)]))
    assert "{maps_key} is not set" in find(api_key="{maps_key}").error
    assert "needs a key" in find(provider="google").error

    monkeypatch.setenv("QUAERO_VAR_MAPS_KEY", GOOGLE_KEY)
    assert ids(find(api_key="{maps_key}")) == ["p1"]

    monkeypatch.setenv("QUAERO_VAR_MAPS_KEY_ORIGIN", "https://wiki.example")
    assert "may not go to" in find(api_key="{maps_key}").error
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("kind", "words", "sent"),
    [
        ("coffee shop", "coffee shop", "coffee_shop"),
        ("Chemists", "Chemists", "pharmacy"),
        ("shop=books", "books", "book_store"),
        ("thai_restaurant", "thai restaurant", "thai_restaurant"),
        ("shop=bicycle", "bicycle", None),
    ],
)
def test_a_type_is_sent_under_googles_name_for_it(serve, find, kind, words, sent):
    server = serve(place(1, types=[sent or "store"]))

    assert ids(find(search_query="", filters={"type": kind})) == ["p1"]
    asked = json.loads(server.requests[0].body)
    assert (asked["textQuery"], asked.get("includedType")) == (words, sent)


@pytest.mark.parametrize(
    ("query", "key"), [("Space Needle", "locationBias"), ("thai cafes", "locationRestriction")]
)
def test_only_a_category_is_restricted_to_the_area(serve, find, query, key):
    server = serve(place(1), place(2, north=1))

    assert ids(find(search_query=query)) == ["p1"]
    assert key in json.loads(server.requests[0].body)
