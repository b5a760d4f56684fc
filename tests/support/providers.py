"""Stand-ins for the places providers and a language model, as strict as their documentation."""

import json
import math
import re
from urllib.parse import parse_qs

from tests.support.sites import Reply, json_reply

GOOGLE_KEY = "AIza-test-key"


def google_error(code, status, message):
    return json_reply({"error": {"code": code, "message": message, "status": status}}, code)


def google(places):
    """Routes that serve these places, whatever the words and the area."""

    def answer(seen):
        asked, mask = json.loads(seen.body), seen.headers.get("X-Goog-FieldMask", "").split(",")
        nearby = seen.path.endswith("Nearby")
        if (key := seen.headers["X-Goog-Api-Key"]) != GOOGLE_KEY:
            return google_error(400, "INVALID_ARGUMENT", f"API key {key} not valid")
        allowed = {"includedTypes", "maxResultCount"} if nearby else _TEXT_KEYS
        shapes = asked.get("locationRestriction", {}).keys()
        kinds = asked.get("includedTypes") or [asked.get("includedType", "cafe")]
        if (
            not all(re.fullmatch("[a-z_]+", kind) for kind in kinds)
            or {"locationBias", "locationRestriction"} <= asked.keys()
            or asked.keys() - allowed - {"locationRestriction"}
            or shapes - {"circle" if nearby else "rectangle"}
            or (nearby and ("nextPageToken" in mask or asked["maxResultCount"] > 20))
            or not (shapes if nearby else asked["textQuery"])
            or "PRICE_LEVEL_FREE" in asked.get("priceLevels", [])
        ):
            return google_error(400, "INVALID_ARGUMENT", "Invalid request")
        start, first_request = json.loads(asked.pop("pageToken", "null")) or (0, asked)
        if first_request != asked:
            return google_error(400, "INVALID_ARGUMENT", "The parameters changed between pages")
        least = math.ceil(asked.get("minRating", 0) * 2) / 2
        found = [place for place in places if place.get("rating", 0) >= least][:60]
        page = found[start : start + asked.get("maxResultCount", 20)]
        page = [{k: v for k, v in place.items() if f"places.{k}" in mask} for place in page]
        reply = {"places": page} if page else {}
        if "nextPageToken" in mask and start + 20 < len(found):
            reply["nextPageToken"] = json.dumps([start + 20, asked])
        return json_reply(reply)

    return {"/v1/places:searchText": answer, "/v1/places:searchNearby": answer}


_TEXT_KEYS = {
    *("textQuery", "pageSize", "pageToken", "includedType", "strictTypeFiltering"),
    *("minRating", "openNow", "priceLevels", "locationBias"),
}
_FILTER = r'\["([\w:]+)"(=|~)"([^"\\]*)"(?:,i)?\]'
_STATEMENT = rf"nwr((?:{_FILTER})+)\(around:[\d.]+,-?[\d.]+,-?[\d.]+\);"


def overpass(elements):
    """A route that applies a query's tag filters to these elements, wherever they lie."""

    def passes(tags, filters):
        return all(
            tags.get(key) == value if sign == "=" else re.search(value, tags.get(key, ""), re.I)
            for key, sign, value in re.findall(_FILTER, filters)
        )

    def answer(seen):
        [query] = parse_qs(seen.body.decode())["data"]
        if "Quaero" not in seen.headers["User-Agent"]:
            return Reply("Not acceptable", 406)
        if not re.fullmatch(rf"\[out:json\]\[timeout:\d+\];\(({_STATEMENT})+\);out center;", query):
            return Reply("<p>parse error</p>", 400)
        union = [match[0] for match in re.findall(_STATEMENT, query)]
        found = [e for e in elements if any(passes(e["tags"], filters) for filters in union)]
        return json_reply({"osm3s": {}, "elements": found})

    return answer


def node(number, name, north=0.0, east=0.0, **tags):
    """A cafe, unless the tags say otherwise, some degrees away from 47.6, -122.3."""
    point = {"lat": 47.6 + north, "lon": -122.3 + east}
    return {"type": "node", "id": number, **point, "tags": {"name": name, "amenity": "cafe"} | tags}


def in_turn(*replies):
    """A route that gives these replies in order, and then the last one again."""
    left = list(replies)

    def answer(seen):
        reply = left.pop(0) if len(left) > 1 else left[0]
        return reply(seen) if callable(reply) else reply

    return answer


def overpass_error(reason, status=200):
    """As the server words an error that comes before any result."""
    error = f'<p><strong style="color:#FF0000">Error</strong>: {reason} </p>'
    return Reply(f"<html><body><p>From OSM.</p>\n{error}</body></html>", status)


def completion(content, finish_reason="stop", tokens=None, **more):
    """`tokens` are the prompt's, the completion's and the total."""
    message = {"role": "assistant", "content": content, **more}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    reply = {"id": "1", "object": "chat.completion", "created": 1, "model": "m"}
    if tokens:
        names = ("prompt_tokens", "completion_tokens", "total_tokens")
        reply["usage"] = dict(zip(names, tokens, strict=True))
    return json_reply(reply | {"choices": [choice]})
