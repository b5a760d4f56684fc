"""Reads a query such as "thai restaurants near Ballard", and knows the common kinds of place."""

import re

# By Google's name for each type: its OpenStreetMap tags, and other words for it.
_TYPES = {
    "atm": ("amenity=atm", "cash machine"),
    "bakery": ("shop=bakery", ""),
    "bank": ("amenity=bank", ""),
    "bar": ("amenity=bar amenity=pub", ""),
    "book_store": ("shop=books", "bookstore, bookshop, book shop"),
    "cafe": ("amenity=cafe", "café, coffee, coffee shop, coffee house"),
    "convenience_store": ("shop=convenience", ""),
    "dentist": ("amenity=dentist", ""),
    "doctor": ("amenity=doctors", ""),
    "electric_vehicle_charging_station": ("amenity=charging_station", "ev charging, ev charger"),
    "fast_food_restaurant": ("amenity=fast_food", "fast food, meal takeaway, takeaway"),
    "gas_station": ("amenity=fuel", "fuel, petrol station"),
    "gym": ("leisure=fitness_centre", "fitness centre, fitness center"),
    "hospital": ("amenity=hospital", ""),
    "hotel": ("tourism=hotel", "lodging"),
    "library": ("amenity=library", ""),
    "movie_theater": ("amenity=cinema", "cinema"),
    "museum": ("tourism=museum", ""),
    "park": ("leisure=park", ""),
    "parking": ("amenity=parking", "car park, parking lot"),
    "pharmacy": ("amenity=pharmacy", "chemist"),
    "post_office": ("amenity=post_office", ""),
    "pub": ("amenity=pub", ""),
    "restaurant": ("amenity=restaurant", ""),
    "school": ("amenity=school education=school", ""),
    "supermarket": ("shop=supermarket", "grocery, grocery store"),
    "tourist_attraction": ("tourism=attraction", "attraction"),
    "train_station": ("railway=station", "railway station"),
}
_BY_PHRASE = {
    form: name
    for name, (_, others) in _TYPES.items()
    for phrase in (name.replace("_", " "), *filter(None, others.split(", ")))
    for form in (phrase, f"{phrase}s", re.sub("y$", "ies", phrase))
}
_BY_TAG = {tag: name for name, (tags, _) in _TYPES.items() for tag in tags.split()}
# Other words for the types above that are also types of Google's, with a meaning of their own.
_ALSO_GOOGLES = {"coffee_shop", "fitness_center", "grocery_store", "lodging", "meal_takeaway"}
_WHERE = re.compile(r"\s(?:in|near|around|close to)\s", re.IGNORECASE)


def split_query(query: str) -> tuple[str, str]:
    """What is wanted, and where."""
    what, *where = _WHERE.split(query, maxsplit=1)
    return what.strip(), "".join(where).strip()


def type_named(phrase: str) -> str:
    return _BY_PHRASE.get(" ".join(phrase.casefold().replace("_", " ").split()), "")


def google_type(kind: str) -> str:
    """Google's name for a type given in words or as a tag. Empty for a tag that has none."""
    if "=" in kind:
        return _BY_TAG.get(kind, "")
    spelt = "_".join(kind.casefold().split())
    return spelt if spelt in _ALSO_GOOGLES else type_named(kind) or spelt


def split_type(words: list[str]) -> tuple[list[str], str]:
    """The words before a closing kind of place, and that kind, if there is one."""
    for start in range(len(words)):
        if name := type_named(" ".join(words[start:])):
            return words[:start], name
    return words, ""


def osm_tags(name: str) -> list[str]:
    """Each as `key=value`. Any one of them makes a place of this type."""
    return _TYPES[name][0].split()
