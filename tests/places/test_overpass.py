import re

import pytest
from django.conf import settings

from jobs.outbound import throttle
from places.providers.overpass import RESTS
from tests.support.providers import in_turn, node, overpass, overpass_error
from tests.support.sites import Reply, json_reply

ROUTE = "/api/interpreter"


def names(job):
    assert job.status == "completed", job.error
    return [place["name"] for place in job.progress["places"]]


def test_it_keeps_the_nearest_within_the_radius(osm, find):
    tags = {"name": "Way", "amenity": "cafe", "addr:street": "Pike St", "addr:housenumber": "1"}
    way = {"type": "way", "id": 1, "center": {"lat": 47.601, "lon": -122.3}, "tags": tags}
    osm(node(1, "Far", 0.008), node(2, "Outside", 0.01), node(3, "Near"), way)
    job = find(max_results=2)

    assert names(job) == ["Near", "Way"]
    assert names(find()) == ["Near", "Way", "Far"]
    expected = {"place_id": "way/1", "formatted_address": "1 Pike St", "distance_m": 111}
    assert job.progress["places"][1].items() >= expected.items()
    assert job.progress["attribution"] == "© OpenStreetMap contributors"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({"search_query": "Coffee Shops in Seattle"}, ["Café Uno"]),
        ({"search_query": "thai restaurants"}, ["Bangkok"]),
        ({"search_query": "Hard Rock Cafe"}, ["Hard Rock Cafe"]),
        ({"search_query": 'uno"];out;'}, []),
        ({"search_query": "uno"}, ["Café Uno"]),
        ({"search_query": "rock", "filter_type": "cafe"}, []),
        ({"search_query": "restaurants", "filter_keyword": "thai"}, ["Bangkok"]),
        (
            {"search_query": "x", "search_type": "nearby_search", "filter_type": "cafe"},
            ["Café Uno"],
        ),
        ({"search_query": "", "filter_type": "shop=bicycle"}, ["Spokes"]),
    ],
)
def test_words_and_types_become_tags(osm, find, config, expected):
    osm(
        node(1, "Café Uno"),
        node(2, "Bangkok", amenity="restaurant", cuisine="thai"),
        node(3, "Hard Rock Cafe", amenity="restaurant"),
        node(4, "Uno Street", amenity="", highway="residential"),
        node(5, "Spokes", amenity="", shop="bicycle"),
    )

    assert names(find(**config)) == expected


def test_in_is_part_of_a_name_if_a_place_is_called_so(osm, find):
    osm(node(1, "Jackson Dental", amenity="dentist"), node(2, "Jack in the Box", 0.005))
    assert names(find(search_query="jack in the box")) == ["Jack in the Box"]

    job = find(search_query="Jackson in Seattle")
    assert names(job) == ["Jackson Dental"]
    assert "these match 'Jackson'" in job.progress["notes"][0]


def test_a_search_that_is_cut_shorter_than_asked_says_so(osm, find):
    osm(*(node(number, f"Cafe {number}") for number in range(1, 202)))
    note = "201 places matched; a search keeps at most 200"

    assert [find(max_results=n).progress["notes"] for n in (0, 500, 200)] == [[note], [note], []]


def test_no_match_is_a_success_that_explains_how_words_are_read(osm, find):
    osm(node(1, "Uno"))
    job = find(search_query="best cafes")

    assert names(job) == []
    assert "'best' must be in a place's name" in job.progress["notes"][0]


@pytest.mark.parametrize("name", ["seattle-coffee-shops-places", "nearby-restaurants-places"])
def test_the_shipped_searches_need_no_key(osm, engine, name):
    osm(node(1, "A", 0.009, -0.04), node(2, "B", 0.009, -0.04, amenity="restaurant"))
    job = engine.run((settings.ASSETS_DIR / "job_definitions" / f"{name}.toml").read_text())

    assert len(names(job)) == 1


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ({"filter_min_rating": 3.5}, "no data to apply min_rating"),
        ({"filter_max_price": 0, "filter_open_now": True}, "open_now or max_price"),
        ({"filter_type": "spaceport"}, "'spaceport' has no known OpenStreetMap tag"),
        ({"search_query": "cafes in Seattle", "location": {}}, "needs a location"),
        ({"search_query": "?!"}, "no words"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_asking(osm, find, config, reason):
    server = osm()

    assert reason in find(**config).error
    assert server.requests == []


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (
            json_reply({"elements": [node(1, "A")], "remark": "runtime error: Query timed out"}),
            "could not finish: runtime error",
        ),
        (overpass_error("runtime error: open64: 0 Success"), "runtime error: open64"),
        (overpass_error("line 1: parse error: &quot;x&quot;", 400), 'HTTP 400.*parse error: "x"'),
        (Reply("<p>Sign in to the network</p>"), "not JSON"),
        (json_reply({}), "unexpected reply"),
        (Reply("", 406), "HTTP 406"),
        (Reply("<p>Too busy</p>", 504), "HTTP 504: it is busy"),
        (lambda seen: None, "Connection|cut short"),
    ],
)
def test_a_failure_is_never_an_empty_result(provider, find, monkeypatch, reply, error):
    monkeypatch.setitem(RESTS, 504, 0)
    provider({ROUTE: reply})
    job = find()

    assert job.status == "failed"
    assert re.search(error, job.error)
    assert "places" not in job.progress


def test_a_timeout_is_a_failure(provider, find, monkeypatch):
    monkeypatch.setattr("places.providers.overpass.REQUEST_SECONDS", 0.1)
    server = provider({ROUTE: lambda seen: server.closed.wait() and None})

    assert find().status == "failed"


def test_a_429_is_retried_once_and_then_the_server_is_left_alone(provider, find):
    brief = Reply("<p>No slot</p>", 429, {"Retry-After": "1"})
    server = provider({ROUTE: in_turn(brief, overpass([node(1, "A")]), brief, Reply("", 429))})

    assert names(find()) == ["A"]
    assert "HTTP 429" in find().error
    assert throttle.blocked([host := server.url.removeprefix("http://")])[host] > 20


def test_a_geocoder_finds_the_town_once(provider, find):
    town = json_reply([{"lat": "47.6", "lon": "-122.3", "display_name": "Seattle, USA"}])
    routes = {ROUTE: overpass([node(1, "A")]), "/search": in_turn(town, json_reply([]))}
    server = provider(routes, geocoder=True)
    jobs = [find(search_query=f"cafes in {n}", location={}) for n in ("Seattle", "seattle", "Oz")]

    assert server.paths[0] == "/search?q=Seattle&format=jsonv2&limit=1"
    assert names(jobs[0]) == names(jobs[1]) == ["A"]
    assert jobs[0].progress["notes"] == ["Searched within 5000 m of Seattle, USA"]
    assert "no place called 'Oz'" in jobs[2].error


def test_googles_types_of_restaurant_work_here_too(osm, find):
    osm(*(node(n, "A", amenity="restaurant", cuisine=c) for n, c in enumerate(["thai", "pizza"])))
    job = find(search_query="", filters={"type": "thai_restaurant"})

    assert [place["place_id"] for place in job.progress["places"]] == ["node/0"]
