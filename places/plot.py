"""Lays places out for the job page's SVG. It needs no map tiles, so it calls nobody."""

from functools import cache
from itertools import product
from math import cos, dist, hypot, sin
from typing import Any

from places.geometry import Circle
from places.search import Place

RING = 180  # The outer ring's radius, in the SVG's units. Its centre is at 0, 0.
Point = tuple[int, int]


def draw(places: list[Place], area: dict[str, float] | None) -> dict[str, Any] | None:
    """Each place lies at its true distance and bearing from the centre, with north up.

    Its numbered dot lies there too, unless that spot is taken: then a line leads to the dot.
    """
    located = [(number, p) for number, p in enumerate(places, 1) if "latitude" in p]
    if not located:
        return None
    points = [(place["latitude"], place["longitude"]) for _, place in located]
    centre = Circle(**area) if area else _middle(points)
    reach = max(50, *(centre.distance_to(*point) for point in points))
    dots: list[dict[str, Any]] = []
    taken: list[Point] = []
    radius = 10 if len(located) <= 80 else 7
    for (number, place), point in zip(located, points, strict=True):
        length, angle = RING * centre.distance_to(*point) / reach, centre.bearing_to(*point)
        x, y = round(length * sin(angle)), round(-length * cos(angle))
        taken.append(spot := _free_spot((x, y), taken, 2 * radius))
        dots.append({"number": number, "name": place["name"], "x": x, "y": y, "spot": spot})
    label = f"{reach:.0f} m" if reach < 1000 else f"{reach / 1000:,.1f} km"
    return {"dots": dots, "radius": radius, "ring": RING, "reach": label, "has_centre": bool(area)}


def _free_spot(point: Point, taken: list[Point], gap: int) -> Point:
    """The nearest one within the plot that is at least `gap` from every taken one."""
    spots = ((point[0] + east, point[1] + south) for east, south in _steps(gap))
    inside = (spot for spot in spots if hypot(*spot) <= RING + 5)
    return next((spot for spot in inside if all(dist(spot, t) >= gap for t in taken)), point)


@cache
def _steps(gap: int) -> list[Point]:
    lengths = [gap * n for n in range(-2 * RING // gap, 2 * RING // gap + 1)]
    return sorted(product(lengths, lengths), key=lambda step: hypot(*step))


def _middle(points: list[tuple[float, float]]) -> Circle:
    # Measured from the first point, so that places on both sides of the date line stay together.
    first = points[0][1]
    east = [(longitude - first + 180) % 360 - 180 for _, longitude in points]
    north = [latitude for latitude, _ in points]
    return Circle((min(north) + max(north)) / 2, first + (min(east) + max(east)) / 2)
