"""Rewrites Confluence's storage format, XHTML with `ac:` and `ri:` elements, as plain HTML."""

import re
from html import escape
from urllib.parse import quote, quote_plus

from lxml import etree

from crawler.extract.html.tree import Element, parse, text_of

# An HTML parser would drop the first, and leave the second open.
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_SELF_CLOSING = re.compile(r"<((?:ac:|ri:|time\b)[\w-]*)(\s[^<>]*)?/>")
_PREFIX = re.compile(r"<(/?)(ac|ri):")

PANELS = {"info", "note", "tip", "warning", "panel"}
RENAMED = {
    "ac-task-list": "ul",
    **dict.fromkeys(["ac-layout", "ac-layout-section", "ac-layout-cell"], "div"),
    **dict.fromkeys(["ac-adf-node", "ac-adf-content", "ac-adf-fallback"], "div"),
}
UNSEEN = {"ac-placeholder", "ac-adf-attribute", "ac-adf-parameter"}
EMOTICONS = {"tick": "✓", "cross": "✗"}


def mentions(storage: str, attribute: str) -> list[str]:
    """The ids that a page's mentions give in this attribute."""
    return list(dict.fromkeys(re.findall(rf'\sri:{attribute}="([\w:-]{{1,128}})"', storage)))


def to_html(storage: str, site: str, space: str, page_id: str, names: dict[str, str]) -> str:
    """`names` has the people's names, by their ids."""
    storage = _CDATA.sub(lambda found: escape(found[1]), storage)
    storage = _SELF_CLOSING.sub(r"<\1\2></\1>", storage)
    root = parse(b"<body><div>" + _PREFIX.sub(r"<\1\2-", storage).encode(errors="replace"))
    for element in reversed(list(root.iter(etree.Element))):  # Children before their parents.
        match tag := str(element.tag):
            case "ri-user" if name := _name_of(element, names):
                element.set("name", _settable(name))
            case "ac-parameter" if element.xpath("ri-attachment | ri-user | ri-url"):
                link = element.makeelement("ac-link")
                link.extend(element)
                element.append(link)
                _link(link, site, space, page_id)
                link.set("class", "subject")
            case "ac-structured-macro" | "ac-macro":
                _macro(element)
            case "ac-link":
                _link(element, site, space, page_id)
            case "ac-image":
                _image(element, _target(element, site, space, page_id)[0])
            case "ac-task":
                mark = "☑ " if element.findtext("ac-task-status") == "complete" else "☐ "
                _become(element, "li", mark, element.find("ac-task-body"))
            case "ac-emoticon":
                _become(element, "span", _emoticon(element))
            case "time":
                _become(element, "span", text_of(element) or element.get("datetime", ""))
            case "ac-adf-extension" if (fallback := element.find("div[2]")) is not None:
                _become(element, "div", "", fallback)  # It repeats the first child, as HTML.
            case _ if tag in UNSEEN:
                _become(element, "span")
            case _ if tag in RENAMED:
                element.tag = RENAMED[tag]
    return "".join(etree.tostring(part, method="html", encoding=str) for part in root.iter("body"))


def _become(
    element: Element, tag: str, text: str = "", child: Element | None = None, **attributes: str
) -> None:
    element.clear(keep_tail=True)
    element.tag, element.text = tag, _settable(text)
    element.attrib.update({name: _settable(value) for name, value in attributes.items()})
    if child is not None:
        child.tail = None
        element.append(child)


def _settable(text: str) -> str:
    """lxml parses control characters, as in a pasted terminal log, but refuses to be given them."""
    return re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "", text)


def _macro(macro: Element) -> None:
    parameters = {found.get("ac:name"): text_of(found) for found in macro.findall("ac-parameter")}
    title, name = parameters.get("title", ""), macro.get("ac:name")
    body, code = macro.find("ac-rich-text-body"), macro.find("ac-plain-text-body")
    if code is not None:
        body = code
        _become(code, "pre", text_of(code), lang=parameters.get("language", ""))
    elif body is not None:
        body.tag = "div"
    elif (subject := macro.find("ac-parameter/*[@class='subject']")) is not None:
        _become(macro, "span", "", subject)  # The file, person or address that it displays.
        return
    else:
        # A status or an issue has a label. The rest, like a table of contents, hold no text.
        _become(macro, "span", title if name == "status" else parameters.get("key", ""))
        return
    _become(macro, "blockquote" if name in PANELS else "div", "", body)
    if title:
        macro.insert(0, macro.makeelement("p"))
        etree.SubElement(macro[0], "strong").text = _settable(title)


def _name_of(user: Element, names: dict[str, str]) -> str:
    return names.get(user.get("ri:account-id", "")) or names.get(user.get("ri:userkey", ""), "")


def _emoticon(emoticon: Element) -> str:
    name = emoticon.get("ac:name", "")
    return emoticon.get("ac:emoji-fallback") or EMOTICONS.get(name, name and f"({name})")


def _image(image: Element, source: str) -> None:
    attributes = {"src": source, "alt": image.get("ac:alt", "")}
    if (caption := image.find("ac-caption")) is not None:
        caption.tag = "figcaption"
        _become(image, "figure", "", caption)
        image.insert(0, image.makeelement("img"))
        image = image[0]
    _become(image, "img", "", None, **attributes)


def _link(link: Element, site: str, space: str, page_id: str) -> None:
    href, name = _target(link, site, space, page_id)
    label = next(link.iterchildren("ac-link-body", "ac-plain-text-link-body"), None)
    text = "" if label is not None else name or link.get("ac:anchor", "")
    _become(link, "a" if href else "span", text, label, href=href)


def _target(element: Element, site: str, space: str, page_id: str) -> tuple[str, str]:
    """The address and the name of what a link or an image refers to."""
    for target in element:
        title, key = target.get("ri:content-title", ""), target.get("ri:space-key", space)
        match target.tag:
            case "ri-page":
                return f"{site}/display/{quote(key)}/{quote_plus(title)}", title
            case "ri-space":
                return f"{site}/display/{quote(key)}", key
            case "ri-attachment":
                name = target.get("ri:filename", "")
                own = f"{site}/download/attachments/{page_id}/{quote(name)}"
                return "" if len(target) else own, name
            case "ri-url":
                return target.get("ri:value", ""), target.get("ri:value", "")
            case "ri-user":
                return "", "@" + target.get("name", target.get("ri:username", "user"))
            case "ri-blog-post":
                return "", title
    return "", ""
