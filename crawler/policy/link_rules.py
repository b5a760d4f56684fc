"""Links that are never worth a request, or are unsafe to follow."""

import re
from urllib.parse import urlsplit

_DOWNLOAD = re.compile(
    r"""(?ix) \. ( zip | rar | 7z | tar | gz | tgz | bz2 | xz | exe | msi | dmg | pkg | deb | rpm
                 | iso | jar | whl | doc | xls | ppt | jpe?g | png | gif | svg | webp
                 | avif | ico | mp3 | mp4 | mov | avi | webm | woff2? | ttf ) $"""
)
# A "sign-off" among other words is an approval.
_SIGN_OUT = re.compile(
    r"(?i)(?<![a-z])(?!(?<=[-+])sign-off|sign-off[-+])"
    r"(?:do|user)?(?:log|sign)[-_]?(?:out|off)(?![a-z])"
)
_SIGN_IN = re.compile(
    r"(?i)[/.=](?:(?:wp-|do)?(?:log|sign)[-_]?(?:in|on)(?:[/.?&;]|$)"
    # A wiki page may bear one of these as its title.
    r"|(?:sso|saml2?|authorize)(?:[.?&;]|/.)|(?-i:sso|saml2?|authorize)/?$)"
)
_API_SPEC = re.compile(
    r"(?i)(?:(?:api|swagger|spec).*\.(?:json|ya?ml)|/swagger-initializer\.js|/v\d/api-docs(?:/.+)?)$"
)
_NOT_CONTENT = {
    "jira": re.compile(
        r"(?i:/rest/(?:api|agile|auth)/|/secure/(?:attachment|admin)/|/plugins/servlet/"
        r"|/login|/logout)|/projects/[^/]+/settings"
    ),
    "confluence": re.compile(
        r"(?i)/rest/api/|/download/(?:attachments|thumbnails)/|/admin/|/people/"
    ),
}


def refusal(url: str, source_type: str, *, signed_in: bool) -> str:
    target = url[url.index("/", 8) :]
    if signed_in and _SIGN_OUT.search(target):
        return "It looks like a log-out link, which would end the sign-in"
    if (rule := _NOT_CONTENT.get(source_type)) and rule.search(target):
        return f"Not {source_type.title()} content"
    # A wiki's `File:Map.png` is a page about the file.
    path = target.partition("?")[0]
    if (download := _DOWNLOAD.search(path)) and ":" not in path:
        return f"A .{download[1].lower()} file is not a document"
    return ""


def is_api_spec(url: str) -> bool:
    """Whether it is named like an OpenAPI spec, or like a step on the way to one."""
    return bool(_API_SPEC.search(urlsplit(url).path[-200:]))


def is_sign_in_url(url: str) -> bool:
    return bool(_SIGN_IN.search(url))
