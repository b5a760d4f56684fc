"""Circles on the Earth."""

from math import asin, atan2, cos, degrees, radians, sin, sqrt
from typing import NamedTuple

EARTH_RADIUS = 6_371_008.8
DEFAULT_RADIUS = 5000.0


class Circle(NamedTuple):
    latitude: float
    longitude: float
    radius: float = DEFAULT_RADIUS

    def distance_to(self, latitude: float, longitude: float) -> float:
        """In metres from the centre."""
        north, east = radians(latitude - self.latitude), radians(longitude - self.longitude)
        scale = cos(radians(self.latitude)) * cos(radians(latitude))
        chord = sqrt(sin(north / 2) ** 2 + scale * sin(east / 2) ** 2)
        return 2 * EARTH_RADIUS * asin(min(chord, 1))

    def bearing_to(self, latitude: float, longitude: float) -> float:
        """In radians, clockwise from north."""
        start, end = radians(self.latitude), radians(latitude)
        east = radians(longitude - self.longitude)
        return atan2(
            sin(east) * cos(end), cos(start) * sin(end) - sin(start) * cos(end) * cos(east)
        )

    def box(self) -> tuple[float, float, float, float]:
        """South, west, north and east. Across the date line, west is the greater."""
        angle = self.radius / EARTH_RADIUS
        south, north = self.latitude - degrees(angle), self.latitude + degrees(angle)
        if south <= -90 or north >= 90:
            return max(south, -90), -180, min(north, 90), 180
        reach = degrees(asin(sin(angle) / cos(radians(self.latitude))))
        west, east = ((self.longitude + side + 180) % 360 - 180 for side in (-reach, reach))
        return south, west, north, east
