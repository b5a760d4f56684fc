"""The options that choose documents, which several commands share."""

from argparse import ArgumentParser
from typing import Any

from crawler.search.filters import Filters
from jobs.utils.values import split_commas


def add_arguments(parser: ArgumentParser) -> None:
    about = "of this definition; repeatable"
    parser.add_argument("--definition", action="append", default=[], metavar="ID", help=about)
    parser.add_argument("--tag", action="append", default=[], help="with this tag; repeatable")
    parser.add_argument("--since", default="", metavar="DATE", help="changed since, or such as 7d")


def read(options: dict[str, Any]) -> Filters:
    definitions, tags = (split_commas(",".join(options[name])) for name in ("definition", "tag"))
    return Filters(",".join(definitions), ",".join(tags), options["since"]).check()
