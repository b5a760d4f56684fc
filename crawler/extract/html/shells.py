"""Recognises an app shell: a page whose text arrives only when its scripts run."""

import re

from crawler.extract.html.boilerplate import CONTAINERS, NEVER_SHOWN, is_boilerplate, is_hidden
from crawler.extract.html.tree import HEADINGS, Element, has, has_more_than, squeeze, text_of

# A shell says no more than this outside its header, menus and footer...
MAX_SHELL_LENGTH = 300
# ...and no more than this outside its links and headings too.
MAX_SHELL_PROSE = 120
# Even with its footer, it has no more paragraphs than this.
MAX_SHELL_PARAGRAPHS = 20

# The ids and tags of the elements that frameworks draw an app in.
_MOUNT_POINT = re.compile(
    r"_*(?:(?:react|vue|ember|elm|main|spa|docs?|page|site)[-_]?)?(?:app|root|application|mount)"
    r"(?:[-_]?(?:root|container|mount|main))?"
    r"|_+(?:next|nuxt|gatsby)|svelte|q-app|swagger-ui|redoc(?:-container)?|rapi-doc"
    r"|router-(?:outlet|view)|main|content",
    re.I,
)
_LOADING = re.compile(
    r"\W*(?:loading|please wait|wird geladen|lädt|chargement|cargando)\b.{0,20}", re.I
)
# Among other text, "Loading data" may be a heading. A placeholder has no more words, or dots.
_PLACEHOLDER = re.compile(r"\W*\w+\W*|.*(?:\.\.\.|…)")
# The verb must be about JavaScript itself: a real page may name it and also require something.
_ASKS_FOR_SCRIPTS = re.compile(
    r"""\b(?: enabl\w+ | (?:re)?activ(?:ate|e[rz]?|ar?) | aktiv(?:ie|e)r\w* | turn\ on | allow
            | requires? | needs? | benötig\w+ | erfordert | nécessite | requiert | requiere
            | besoin\ de | (?:work|run|function|fonction|funktion)\w*\ (?:\w+\ ){0,2}
              (?:without|ohne|sans)
            | (?:not|n['’]t)\ support )
        \ (?:(?:a|the|your|cookies\ and|sie|bitte|le|el)\ )*javascript
    | javascript\ (?:\w+\ ){0,5}
        (?: (?:en|dis)abled | required | needed | (?:turned|switched)\ o(?:n|ff)
          | not\ (?:available|supported)
          | (?:de)?aktivier\w+ | erforderlich | benötigt | (?:dés)?activé | requis | nécessaire )\b
    | javascript-(?:enabled|capable)\ browser
    | \bohne\ javascript\ nicht""",
    re.I | re.X,
)


def only_asks_to_wait(text: str) -> bool:
    """Does the text say that the page is loading, or that it needs JavaScript?"""
    return bool(_LOADING.fullmatch(text) or _ASKS_FOR_SCRIPTS.search(text))


def awaits_its_app(root: Element) -> bool:
    """Has the page an empty place for an app, and little else but the site's boilerplate?"""
    if has_more_than(root, "p", MAX_SHELL_PARAGRAPHS):
        return False
    has_place = False
    length = prose = 0
    pending = [(root, True)]
    while pending:
        element, is_prose = pending.pop()
        tail, text = len((element.tail or "").strip()), squeeze(element.text or "")
        length += tail
        prose += tail * is_prose
        if _is_empty_mount_point(element) or _is_placeholder(element, text):
            has_place = True
        elif element.tag in ("main", "article") and _has_own_text(element):
            return False
        elif not _is_around_the_text(element):
            is_prose = is_prose and element.tag != "a" and element.tag not in HEADINGS
            length += len(text)
            prose += len(text) * is_prose
            pending += ((child, is_prose) for child in element)
        if length > MAX_SHELL_LENGTH or prose > MAX_SHELL_PROSE:
            return False
    return has_place


def _has_own_text(main: Element) -> bool:
    """A place for an app beside such a text is for a widget."""
    texts = (squeeze(text_of(block)) for block in main.iter("p", "pre", "td"))
    return any(text and not only_asks_to_wait(text) for text in texts)


def _is_placeholder(element: Element, text: str) -> bool:
    is_title = element.tag == "a" or element.tag in HEADINGS
    return not is_title and bool(_LOADING.fullmatch(text) and _PLACEHOLDER.fullmatch(text))


def _is_around_the_text(element: Element) -> bool:
    if element.tag == "noscript":  # A long one is the page, written out for crawlers.
        return len(text_of(element).strip()) <= MAX_SHELL_LENGTH
    if element.tag in CONTAINERS and is_boilerplate(element, in_main=False):
        # Wrappers around the text can have names such as "has-sidebar".
        return element.tag in ("nav", "footer") or not has(element, "main", "article", "h1", "pre")
    if only_asks_to_wait(squeeze(element.text or "")[:MAX_SHELL_LENGTH]):
        return not len(element)
    return element.tag in ("head", "button", "textarea", *NEVER_SHOWN) or (
        is_hidden(element) and element.tag != "body"
    )


def _is_empty_mount_point(element: Element) -> bool:
    if not any(map(_MOUNT_POINT.fullmatch, (str(element.tag), element.get("id", "")))):
        return False
    if element.tag in ("a", "span") or has(element, "p", "a", "img", "iframe", "video", "object"):
        return False
    shown = (e for e in element.iter() if e.tag not in ("noscript", *NEVER_SHOWN))
    return not any(
        (e.text or "").strip() or (e is not element and (e.tail or "").strip()) for e in shown
    )
