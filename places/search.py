"""What a provider is asked, and what it answers."""

from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from jobs.actions import StepFailed
from jobs.outbound.errors import RequestFailed
from jobs.outbound.transport import Response
from jobs.utils.text import storable
from jobs.utils.values import describe
from places import categories
from places.config import Filters, PlacesConfig
from places.geometry import DEFAULT_RADIUS, Circle

ReplyT = TypeVar("ReplyT", bound=BaseModel)
Place = dict[str, Any]
# A provider's text, as it can be stored.
Text = Annotated[str, BeforeValidator(lambda v: storable(v, 500) if isinstance(v, str) else v)]


@dataclass
class Search:
    """One search, and its results so far."""

    config: PlacesConfig
    area: Circle | None = None
    places: dict[str, Place] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        where = self.config.location
        if where.latitude is not None and where.longitude is not None:
            self.area = Circle(where.latitude, where.longitude, where.radius or DEFAULT_RADIUS)

    @property
    def filters(self) -> Filters:
        return self.config.filters

    @property
    def subject(self) -> str:
        """What the query asks for, without where. In a nearby search, a type stands in for it."""
        if self.config.is_nearby and self.filters.type:
            return ""
        return categories.split_query(self.config.search_query)[0]

    def offer(self, place: Place) -> None:
        """Keeps the place if it passes. Providers round ratings and areas, so we check again."""
        place = {key: value for key, value in place.items() if value not in (None, "", [], {})}
        if place.get("rating", 0) < (self.filters.min_rating or 0):
            return
        if self.filters.prices and place.get("price_level") not in self.filters.prices:
            return
        if self.area:
            if "latitude" not in place:
                return
            distance = self.area.distance_to(place["latitude"], place["longitude"])
            if distance > self.area.radius:
                return
            place["distance_m"] = round(distance)
        self.places.setdefault(place["place_id"], place | {"name": place.get("name", "")})


def read_reply(model: type[ReplyT], response: Response, service: str) -> ReplyT:
    try:
        return model.model_validate(response.json())
    except ValidationError as error:
        raise StepFailed(f"{service} sent an unexpected reply: {describe(error)[:300]}") from None
    except RequestFailed:
        raise StepFailed(f"{service} sent a reply that is not JSON") from None
