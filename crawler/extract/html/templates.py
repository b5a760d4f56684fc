"""Puts the text that a browser would move out of, or into, a <template> in its place."""

import re
from collections.abc import Iterator
from itertools import islice

from lxml import etree

from crawler.extract.html.tree import Element, parse

# React streams a page's slow parts last. The part with the id "S:1" replaces the template "P:1",
# or the template "B:1" and the fallback after it.
_PLACEHOLDER = re.compile(r"(.*)[BP](:[0-9a-f]+)")
_FALLBACK_STARTS, _FALLBACK_END = ("$", "$?", "$!", "$~"), "/$"
# Elements with this tag are replaced by what they hold.
_UNWRAPPED = "quaero-unwrapped"


def parse_as_shown(html: bytes) -> Element:
    if b"<template" not in html:
        return parse(html)
    is_streamed = b'id="S:' in html or b"$RC(" in html
    root = parse(html, keep_comments=is_streamed)
    templates = list(root.iter("template"))
    if is_streamed:
        _place_streamed_parts(root, templates)
    hosts = set()  # Each has at most one shadow root.
    for template in templates:
        is_shadow_root = template.get("shadowrootmode") or template.get("shadowroot")
        if is_shadow_root and template.getparent() not in hosts:
            hosts.add(template.getparent())
            _open_shadow_root(template)
    etree.strip_tags(root, etree.Comment, _UNWRAPPED)
    return root


def _place_streamed_parts(root: Element, templates: list[Element]) -> None:
    parts = {part.get("id"): part for part in root.xpath("//*[contains(@id, 'S:')]")}
    for template in templates:
        found = _PLACEHOLDER.fullmatch(name := template.get("id", ""))
        part = parts.pop(f"{found[1]}S{found[2]}", None) if found else None
        if found and part is not None and part not in template.iterancestors():
            if name.endswith(f"B{found[2]}"):
                _drop_fallback(template)
            template.append(part)
            template.tag = part.tag = _UNWRAPPED


def _drop_fallback(template: Element) -> None:
    before = template.getprevious()
    if isinstance(before, etree._Comment):
        fallback = list(_up_to_closing_comment(template))
    else:  # A minifier took the comments out, so the fallback is taken to be one node.
        fallback = [] if (template.tail or "").strip() else list(islice(template.itersiblings(), 1))
    template.tail = None
    for node in fallback:
        template.append(node)
    template.clear()


def _up_to_closing_comment(template: Element) -> Iterator[Element]:
    depth = 0
    for sibling in template.itersiblings():
        if isinstance(sibling, etree._Comment):
            depth += (sibling.text in _FALLBACK_STARTS) - (sibling.text == _FALLBACK_END)
            if depth < 0:
                return
        yield sibling


def _open_shadow_root(template: Element) -> None:
    """A shadow root is shown in place of its host's children, which fill its slots."""
    template.tag = _UNWRAPPED
    slots = {slot.get("name", ""): slot for slot in template.iter("slot")}
    filled = set()
    for child in list(template.itersiblings(etree.Element)):
        if (slot := slots.get(child.get("slot", ""))) is not None:
            if slot not in filled:
                slot.clear(keep_tail=True)
                filled.add(slot)
            slot.append(child)
