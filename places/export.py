"""A job's places as a file, for the page, the API and the command."""

import csv
import io
import json
import re

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from jobs.errors import NotFound, Refused
from jobs.models import Job
from jobs.utils.text import spreadsheet_cell
from places.search import Place

FORMATS = {"csv": "text/csv; charset=utf-8", "geojson": "application/geo+json"}
COLUMNS = [
    *("name", "formatted_address", "latitude", "longitude", "distance_m", "types"),
    *("rating", "user_ratings_total", "price_level", "phone_number"),
    *("international_phone_number", "website", "opening_hours", "url", "place_id", "attribution"),
]


def places_of(job: Job) -> list[Place]:
    """Those of one step, or of all a job's steps."""
    if "places" not in job.progress:
        raise NotFound(f"Job {job.pk} has no finished places search")
    return list(job.progress["places"])


def render(job: Job, format: str) -> str:
    if format not in FORMATS:
        raise Refused(f"Unknown format {format!r}; use {' or '.join(FORMATS)}")
    return (_csv if format == "csv" else _geojson)(places_of(job))


def download(job: Job, format: str) -> HttpResponse:
    response = HttpResponse(render(job, format), content_type=FORMATS[format])
    name = f"places-{job.pk}.{format}"
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def _csv(places: list[Place]) -> str:
    output = io.StringIO()
    output.write("\ufeff")  # Without it, Excel misreads accents.
    writer = csv.writer(output)
    writer.writerow(COLUMNS)
    for place in places:
        hours = place.get("opening_hours", {}).get("weekday_text", [])
        row = place | {
            "types": "; ".join(place.get("types", [])),
            "opening_hours": "; ".join(hours),
        }
        writer.writerow(_cell(column, row.get(column, "")) for column in COLUMNS)
    return output.getvalue()


def _cell(column: str, value: object) -> object:
    """A phone number starts like a formula, but digits alone can run nothing."""
    if "phone" in column and isinstance(value, str) and re.fullmatch(r"\+[\d ().;+/-]+", value):
        # Without a space, a spreadsheet would take its hyphens for subtractions.
        return value if " " in value else value.replace("-", " ")
    return spreadsheet_cell(value)


def _geojson(places: list[Place]) -> str:
    features = [
        {"type": "Feature", "id": place["place_id"], "geometry": _point(place), "properties": place}
        for place in places
    ]
    attribution = "; ".join(sorted({place["attribution"] for place in places}))
    collection = {"type": "FeatureCollection", "attribution": attribution, "features": features}
    return json.dumps(collection) + "\n"


def _point(place: Place) -> dict[str, object] | None:
    if "latitude" not in place:
        return None
    return {"type": "Point", "coordinates": [place["longitude"], place["latitude"]]}
