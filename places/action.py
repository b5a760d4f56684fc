"""The `places_search` action. Its results live in the step's progress."""

from typing import Any

from django.conf import settings

from jobs.actions import Action, Done, Result
from jobs.errors import Refused
from jobs.execution import Context
from jobs.models import Job
from jobs.outbound import secrets
from jobs.outbound.throttle import Limits
from places import plot
from places.config import PlacesConfig
from places.providers import google, overpass
from places.search import Search

DEFAULT_SECRET = "{google_places_api_key}"
GOOGLE_LIMITS = Limits(delay=0.1)
OPENSTREETMAP_LIMITS = Limits(delay=1, concurrency=1)  # The public servers forbid parallel queries.


class PlacesSearch(Action[PlacesConfig]):
    config_model = PlacesConfig
    panel = "places/panel.html"

    def run(self, context: Context[PlacesConfig]) -> Result:
        config = context.config
        search = Search(config)
        if key := _google_key(config):
            provider, attribution = "google", google.ATTRIBUTION
            google.find(search, context.client(GOOGLE_LIMITS), key)
        else:
            provider, attribution = "openstreetmap", overpass.ATTRIBUTION
            overpass.find(search, context.client(OPENSTREETMAP_LIMITS))
        places = list(search.places.values())[: config.limit]
        if len(places) < len(search.places) and config.limit != config.max_results:
            found = len(search.places)
            search.notes.append(f"{found:,} places matched; a search keeps at most {config.limit}")
        context.log.info(f"Kept {len(places)} of {len(search.places)} places from {provider}")
        return Done(
            {
                "search_query": config.search_query,
                "search_type": config.search_type,
                "list_name": config.list_name,
                "total_results": len(places),
                "places": places,
                "provider": provider,
                "attribution": attribution,
                "area": search.area._asdict() if search.area else None,
                "notes": search.notes,
            }
        )

    def panel_context(self, step: Job) -> dict[str, Any]:
        places = step.progress.get("places", [])
        return {
            "rows": [place | {"link": _link(place)} for place in places],
            "plot": plot.draw(places, step.progress.get("area")),
            "has_ratings": any("rating" in place for place in places),
            "credits": sorted({place["attribution"] for place in places}),
            "licence_url": overpass.LICENCE_URL,
        }


def _google_key(config: PlacesConfig) -> str:
    """Empty if OpenStreetMap is to be used."""
    if config.provider == "openstreetmap":
        return ""
    places = settings.QUAERO.places
    reference = config.api_key or DEFAULT_SECRET
    # The usual name falls back on the settings. Any other must be there.
    if secrets.find(reference) or reference != DEFAULT_SECRET:
        return secrets.reveal(reference, places.google_url)
    if not places.api_key and (config.api_key or config.provider == "google"):
        raise Refused(f"Google needs a key: set QUAERO_PLACES_API_KEY, or the secret {reference}")
    key: str = places.api_key.strip()
    return key


def _link(place: dict[str, Any]) -> str:
    """Anyone can write a place's website, so only a web address becomes a link."""
    urls = (place.get(key, "") for key in ("website", "url"))
    return next((url for url in urls if url.lower().startswith(("https://", "http://"))), "")
