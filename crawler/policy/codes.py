"""The reason codes of URLs that were not stored, and the groups that decisions go by.

A request that got no answer has the code of its `RequestFailed`, such as "timeout".
"""

from enum import StrEnum, auto


class Code(StrEnum):
    # The URL was not requested.
    OFFSITE = auto()
    FOLDER = auto()
    EXCLUDED = auto()
    NOT_INCLUDED = auto()
    LINK_RULE = auto()
    BAD_LINK = auto()
    PATTERN = auto()
    DEPTH = auto()
    LIMIT = auto()
    ROBOTS = auto()
    ROBOTS_UNAVAILABLE = auto()
    HOST_DOWN = auto()
    DEAD = auto()
    # The answer was not a page.
    GONE = auto()
    HTTP = auto()
    MOVED = auto()
    REDIRECT = auto()
    BAD_REDIRECT = auto()
    REDIRECT_LOOP = auto()
    LISTING = auto()
    NOT_DOCUMENT = auto()
    UNREADABLE = auto()
    RENDER = auto()
    # The page is not to be stored.
    NOINDEX = auto()
    FOLLOW_ONLY = auto()
    DUPLICATE = auto()
    TRAP = auto()
    EMPTY = auto()
    JAVASCRIPT = auto()
    SOFT_404 = auto()
    SIGN_IN = auto()
    SIGN_IN_PAGE = auto()
    UNSTORABLE = auto()
    # The page waits for the crawl's end, or was refused then.
    WAITING = auto()
    ERROR_PAGE = auto()
    NOTICE = auto()
    UNCONFIRMED = auto()


REDIRECTS = (Code.MOVED, Code.REDIRECT)
OUT_OF_SCOPE = (Code.OFFSITE, Code.FOLDER, Code.EXCLUDED, Code.NOT_INCLUDED, Code.LINK_RULE)
# The crawl passed over the URL by its own choice, and so learnt nothing about its document.
NOT_ASKED = (*OUT_OF_SCOPE, Code.PATTERN, Code.DEPTH, Code.LIMIT, Code.TRAP, Code.FOLLOW_ONLY)
# The URL's document has no place any more.
LEAVING = (Code.GONE, Code.MOVED, Code.NOINDEX, Code.FOLLOW_ONLY, *OUT_OF_SCOPE)
# The page was read, though it has no document of its own.
READ = (Code.DUPLICATE, Code.NOINDEX, Code.FOLLOW_ONLY, Code.EMPTY, Code.TRAP, Code.LISTING)
# What came in the page's place has none of its links, so the crawl goes on from the stored ones.
STUBS = (Code.EMPTY, Code.JAVASCRIPT, Code.RENDER, Code.SOFT_404)
