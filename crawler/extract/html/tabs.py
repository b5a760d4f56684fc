"""Moves the label of each tab to the top of its panel, so that the two are read together."""

from collections.abc import Iterator
from itertools import islice

from lxml import etree

from crawler.extract.html.tree import Element, empty, squeeze, text_of

# The class of the paragraphs that hold the moved labels.
LABEL_CLASS = "tablabel"
# A longer "label" is a card or a slide with text of its own.
MAX_LABEL_LENGTH = 100
# How many wrappers may stand around a row of tabs, and around its panels.
MAX_WRAPPERS = 5
# Panels are looked for among this many of the elements that follow their tabs.
MAX_PANELS = 100


def label_aria_tabs(tablist: Element) -> None:
    tabs = [e for e in tablist.iterdescendants() if e.get("role") == "tab"]
    tabs = tabs or list(tablist.iter("a", "button"))
    if len(tabs) > MAX_PANELS or not (panels := _panels_after(tablist)):
        return
    by_id = {panel.get("id"): panel for panel in panels}
    by_label = {panel.get("aria-labelledby"): panel for panel in panels}
    pairs: dict[Element, Element] = {}
    # Where several tabs share a panel, it shows what the selected one names.
    selected = [tab for tab in tabs if tab.get("aria-selected") == "true"]
    for tab in selected + tabs:
        panel = by_label.get(tab.get("id", ""), by_id.get(_target(tab)))
        if panel is not None:
            pairs.setdefault(panel, tab)
    if len(pairs) < len(panels) == len(tabs):
        pairs = dict(zip(panels, tabs, strict=True))
    elif not pairs and len(panels) == len(selected) == 1:
        pairs = {panels[0]: selected[0]}
    if _label(pairs):
        empty(tabs)


def label_radio_tabs(group: Element) -> None:
    """Tabs that need no script are radio buttons with labels."""
    parent = group.getparent()
    if "tab" not in f"{group.get('class')} {'' if parent is None else parent.get('class')}".lower():
        return
    radios = {radio.get("id") for radio in group.iterchildren("input")}
    labels = [e for e in group.xpath("label | */label") if e.get("for", "") in radios]
    if not labels:
        return
    # Each panel follows its label, or else all of them follow the row of labels.
    panels = [label.getnext() for label in labels]
    if any(panel is None or panel.tag in ("input", "label") for panel in panels):
        after = list(islice(labels[0].getparent().itersiblings(), MAX_PANELS))
        panels = [e for e in labels[-1].itersiblings() if e.tag != "input"] or after
        if len(panels) != len(labels) and panels:
            panels = list(panels[0])
    if len(panels) == len(labels) and _label(dict(zip(panels, labels, strict=True))):
        empty(labels)


def _target(tab: Element) -> str:
    link = tab.get("data-bs-target") or tab.get("data-target") or tab.get("href") or ""
    return tab.get("aria-controls") or link.partition("#")[2]


def _panels_after(tablist: Element) -> list[Element]:
    for wrapper in (tablist, *islice(tablist.iterancestors(), MAX_WRAPPERS)):
        panels: list[Element] = []
        for element in _outermost_parts(wrapper.itersiblings(), MAX_WRAPPERS):
            if element.get("role") == "tablist":  # The rest belongs to the next row of tabs.
                return panels
            panels.append(element)
        if panels:
            return panels
    return []


def _outermost_parts(elements: Iterator[Element], depth: int) -> Iterator[Element]:
    """The panels and rows of tabs in the elements, without those that are nested in panels."""
    for element in islice(elements, MAX_PANELS):
        if element.get("role") in ("tabpanel", "tablist") or "tab-pane" in element.get("class", ""):
            yield element
        elif depth:
            yield from _outermost_parts(iter(element), depth - 1)


def _label(pairs: dict[Element, Element]) -> bool:
    """Put each tab's text above its panel. False if these are no tabs with labels."""
    names = [_name(tab) for tab in pairs.values()]
    is_slide_show = names == [str(number + 1) for number in range(len(names))]
    if is_slide_show or not all(0 < len(name) <= MAX_LABEL_LENGTH for name in names):
        return False
    for panel, name in zip(pairs, names, strict=True):
        if len(panel) or text_of(panel).strip():  # A script fills the others when they open.
            label = etree.Element("p", {"class": LABEL_CLASS})
            etree.SubElement(label, "strong").text = name
            panel.addprevious(label)
            for attribute in ("hidden", "style"):
                panel.attrib.pop(attribute, "")
    return True


def _name(tab: Element) -> str:
    texts = tab.xpath(".//text()[not(parent::style or parent::script or parent::title)]")
    name = squeeze("".join(texts)) or tab.get("aria-label", "")
    return "".join(filter(str.isprintable, name))  # lxml refuses to store control characters
