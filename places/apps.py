from django.apps import AppConfig

from jobs.registry import register_action


class PlacesConfig(AppConfig):
    name = "places"

    def ready(self) -> None:
        register_action("places_search", "places.action.PlacesSearch", slow=True, alias="places")
