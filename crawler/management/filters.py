"""The options that choose documents, which several commands share."""

from argparse import ArgumentParser
from typing import Any

from crawler.models import Document
from crawler.search.filters import Filters
from jobs.errors import NotFound
from jobs.models import JobDefinition
from jobs.utils.text import storable
from jobs.utils.values import split_commas


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--definition", default="", metavar="ID", help="one definition's documents")
    parser.add_argument("--tag", action="append", default=[], help="with this tag; repeatable")
    parser.add_argument("--since", default="", metavar="DATE", help="changed since, or such as 7d")


def read(options: dict[str, Any]) -> Filters:
    tags = ",".join(split_commas(",".join(options["tag"])))
    return Filters(known_definition(options), tags, options["since"])


def known_definition(options: dict[str, Any]) -> str:
    """A mistyped id must not pass for a site with no documents."""
    name = storable(options["definition"])
    sources = [JobDefinition.objects.filter(pk=name), Document.objects.filter(definition_id=name)]
    if name and not any(rows.exists() for rows in sources):
        raise NotFound(f"No definition has the id {name!r}")
    return name
