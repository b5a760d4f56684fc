"""The keys of a `places_search` step."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from jobs.definitions.options import Options
from jobs.outbound.secrets import Reference

MOST_RESULTS = 200

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-180, le=180)]
Radius = Annotated[float, Field(gt=0, le=50_000)]
Rating = Annotated[float, Field(ge=0, le=5)]
Price = Annotated[int, Field(ge=0, le=4)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=300)]


class Location(Options):
    latitude: Latitude | None = None
    longitude: Longitude | None = None
    radius: Radius | None = None
    """In metres; 5000 by default. Nothing further away is returned."""


class Filters(Options):
    type: Text | None = None
    """A kind of place, such as `cafe`."""
    keyword: Text | None = None
    min_rating: Rating | None = None
    min_price: Price | None = None
    """From 0 (free) to 4 (very expensive)."""
    max_price: Price | None = None
    open_now: bool | None = None

    @property
    def prices(self) -> range | None:
        if self.min_price is None and self.max_price is None:
            return None
        return range(self.min_price or 0, 5 if self.max_price is None else self.max_price + 1)

    def needing_google(self) -> list[str]:
        """The filters in use that OpenStreetMap has no data for."""
        names = [name for name in ("min_rating", "open_now") if getattr(self, name)]
        prices = ("min_price", "max_price")
        return names + [name for name in prices if getattr(self, name) is not None]


class PlacesConfig(Options):
    search_query: Text = ""
    """What to look for, such as "coffee shops in Seattle"."""
    search_type: Literal["text_search", "nearby_search"] = "text_search"
    max_results: int = Field(20, ge=0)
    """0 is as many as the provider gives, up to 200."""
    list_name: Text = ""
    """A heading for the results."""
    provider: Literal["auto", "google", "openstreetmap"] = "auto"
    """By default, Google if there is a key."""
    api_key: Reference | None = None
    """A secret that holds a Google key, in place of the one in the settings."""
    location: Location = Field(default_factory=Location)
    filters: Filters = Field(default_factory=Filters)

    # The flat spelling of those two tables.
    location_latitude: Latitude | None = None
    location_longitude: Longitude | None = None
    location_radius: Radius | None = None
    filter_type: Text | None = None
    filter_keyword: Text | None = None
    filter_min_rating: Rating | None = None
    filter_min_price: Price | None = None
    filter_max_price: Price | None = None
    filter_open_now: bool | None = None

    @model_validator(mode="after")
    def _fold_flat_keys(self) -> Self:
        for prefix, table in (("location", self.location), ("filter", self.filters)):
            for key in type(table).model_fields:
                if (value := getattr(self, f"{prefix}_{key}")) is None:
                    continue
                if getattr(table, key) not in (None, value):
                    raise ValueError(f"{prefix}_{key} and its table's {key!r} disagree")
                setattr(table, key, value)
                setattr(self, f"{prefix}_{key}", None)
        if (self.location.latitude is None) != (self.location.longitude is None):
            raise ValueError("a location needs both latitude and longitude")
        if self.filters.prices is not None and not self.filters.prices:
            raise ValueError("min_price is above max_price")
        return self

    @property
    def limit(self) -> int:
        return min(self.max_results or MOST_RESULTS, MOST_RESULTS)

    @property
    def is_nearby(self) -> bool:
        return self.search_type == "nearby_search"

    def lacks(self) -> str:
        if not (self.search_query or self.filters.type or self.filters.keyword):
            return "There is nothing to look for: set search_query"
        if self.is_nearby and self.location.latitude is None:
            return "A nearby search needs a location: set its latitude and longitude"
        return ""
