"""Pages that answer 200 in place of the real one: errors, sign-in forms, maintenance notices."""

import re

from crawler.hashing import short_hash

_NOT_FOUND = re.compile(
    r"(?i)(?:oops\W+)?(?:error\W*)?(?:404\W*(?:error)?|(?:404\W*)?(?:page |file )?not found"
    r"|nothing (?:here|found))\W*"
)
_TROUBLE = re.compile(
    r"(?i)\b(?:40[34]|50[0234]|error|not found|nothing here|unavailable|bad gateway|maintenance"
    r"|back soon|be right back|just a moment|attention required|access denied|forbidden"
    r"|too many requests|went wrong|captcha|are you a (?:robot|human))\b"
)
_APOLOGY = re.compile(
    r"(?i)\b(?:(?:down|closed) for|(?:under|undergoing|performing) (?:\w+ )?maintenance"
    r"|maintenance in progress|error establishing|temporarily|back (?:soon|shortly)|right back)\b"
)
# What an error page's headline says besides.
_FILLER = re.compile(
    r"(?i)\b(?:\d+|an?|the|this|is|are|has|was|we|ll|re|will|be|our|for|in|of|http|page|file|site"
    r"|website|server|service|system|database|application|internal|unexpected|unknown|temporar\w+"
    r"|currently|scheduled|under|down|mode|occurred|something|sorry|oops|please|time-?out|gateway)\b"
)
_TITLE_PARTS = re.compile(r" [|–—·-] ")
_SIGN_IN = re.compile(r"(?i)\b(?:(?:log|sign)[- ]?(?:in|on)|authenticat\w+|session expired)\b")
# What differs between two servings of one notice: request ids and the time.
_INCIDENTAL = re.compile(r"\b(?=[a-f-]{0,64}\d)[0-9a-f-]{8,}\b|\d\d:\d\d:\d\d")


def _headline(title: str, text: str) -> str:
    return f"{title} | {text.lstrip('# ').partition(chr(10))[0][:100]}"


def is_soft_404(title: str, text: str) -> bool:
    if len(text) > 300:
        return False
    return any(_NOT_FOUND.fullmatch(part) for part in _TITLE_PARTS.split(title))


def may_be_error_page(title: str, text: str) -> bool:
    """Whether a short page speaks of trouble in its headline, as an article may too."""
    return len(text) < 1500 and bool(_TROUBLE.search(_headline(title, text)))


def is_error_page(title: str, text: str) -> bool:
    """True of "503 Service unavailable", and not of an article on "Error handling"."""
    if not may_be_error_page(title, text):
        return False
    headline = _headline(title, text)
    if _APOLOGY.search(headline):
        return True
    parts = filter(_TROUBLE.search, _TITLE_PARTS.split(headline))
    rests = (_FILLER.sub("", _TROUBLE.sub("", part)) for part in parts)
    return any(not any(map(str.isalpha, rest)) for rest in rests)


def is_sign_in_form(title: str, text: str) -> bool:
    """For a page with a password field. A content page may have one too, in a corner."""
    return len(text) < 20 or (len(text) < 1500 and bool(_SIGN_IN.search(_headline(title, text))))


def is_rewrite(old_text: str, new_text: str) -> bool:
    """Whether little of the old text is left. A new id or time is no sign of that."""
    old, new = (set(_INCIDENTAL.sub("", text).split()) for text in (old_text, new_text))
    return len(old & new) * 10 < len(old | new) * 7


def notice_hash(text: str, url: str) -> int:
    """Equal for one notice served at different URLs."""
    path = url[url.index("/", 8) :]
    return short_hash(_INCIDENTAL.sub("", text.replace(url, "").replace(f" {path}", " ")))
