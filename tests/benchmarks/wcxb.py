"""Reads the WCXB pages, and splits them by site for training and scoring."""

import json
import lzma
import re
import zlib
from urllib.parse import urlsplit


def read_pages(path):
    with lzma.open(path) as lines:
        return [json.loads(line) for line in lines]


def words(text):
    return re.findall(r"\w+", text.lower())


def site_of(page):
    labels = (urlsplit(page["url"]).hostname or "").split(".")
    under_country = len(labels) > 2 and len(labels[-2]) <= 3 and len(labels[-1]) == 2  # co.uk
    return ".".join(labels[-3 if under_country else -2 :])


def site_number(site):
    return zlib.crc32(site.encode())


def is_held_out(page):
    return site_number(site_of(page)) % 5 == 0
