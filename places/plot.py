"""Lays places out for the job page's SVG. It needs no map tiles, so it calls nobody."""

from math import cos, sin
from typing import Any

from places.geometry import Circle
from places.search import Place

RING = 180  # The outer ring's radius, in the SVG's units. Its centre is at 0, 0.


def draw(places: list[Place], area: dict[str, float] | None) -> dict[str, Any] | None:
    """Each dot lies at its true distance and bearing from the centre, with north up."""
    located = [(number, p) for number, p in enumerate(places, 1) if "latitude" in p]
    if not located:
        return None
    points = [(place["latitude"], place["longitude"]) for _, place in located]
    centre = Circle(**area) if area else _middle(points)
    reach = max(50, *(centre.distance_to(*point) for point in points))
    dots = []
    for (number, place), point in zip(located, points, strict=True):
        length, angle = RING * centre.distance_to(*point) / reach, centre.bearing_to(*point)
        x, y = round(length * sin(angle)), round(-length * cos(angle))
        dots.append({"number": number, "name": place["name"], "x": x, "y": y})
    label = f"{reach:.0f} m" if reach < 1000 else f"{reach / 1000:,.1f} km"
    return {"dots": dots, "ring": RING, "reach": label, "has_centre": bool(area)}


def _middle(points: list[tuple[float, float]]) -> Circle:
    # Measured from the first point, so that places on both sides of the date line stay together.
    first = points[0][1]
    east = [(longitude - first + 180) % 360 - 180 for _, longitude in points]
    north = [latitude for latitude, _ in points]
    return Circle((min(north) + max(north)) / 2, first + (min(east) + max(east)) / 2)
