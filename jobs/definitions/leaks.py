"""Finds credentials in the parts of a definition that no model reads, but viewers still see."""

import re
from typing import Any

# Matched at the end of a key, so `token_url` and `max_tokens` pass.
_KEY = re.compile(
    r"""(?ix) (?: pass(?:word|wd|phrase) | token | secret | cookie | credentials? | bearer | jwt
                | authori[sz]ation | (?:api|app|access|secret|private|auth)[_-]?key
                | sess(?:ion)?[_-]?id | (?<![a-z]) (?: pass | pwd? | pat | auth | sid | session )
              ) $"""
)
# Whatever these hold is taken for a credential.
_TABLE = re.compile(
    r"""(?ix) (?: (?:^|http.?|request.?|extra.?|custom.?)headers | cookies | secrets | passwords
                | api[_-]?keys | ^tokens ) $"""
)
_VALUE = re.compile(r"(?i)(?:authorization: *\w+|bearer) \S+$|\w+://[^/\s:]*:[^/\s]+@")
_PLAIN_HEADER = re.compile(r"(?i)headers\.(?:accept[\w-]*|user-agent|referer)$")
_NAMES_A_SECRET = re.compile(r"\{[\w-]+\}")


def refuse(key: str, value: Any, *, inside: bool = False) -> None:
    """Raises ValueError, naming the key and never the value."""
    inside = inside or bool(_TABLE.search(key.rpartition(".")[2]))
    inside = inside and not _PLAIN_HEADER.search(key)
    if isinstance(value, dict):
        for name, item in value.items():
            refuse(f"{key}.{name}", item, inside=inside)
    elif isinstance(value, list):
        for item in value:
            refuse(key, item, inside=inside)
    elif _is_written_out(value) and (inside or _KEY.search(key) or _VALUE.match(str(value))):
        raise ValueError(
            f"{key[:200]!r} is not a key that may hold a credential, as viewers would see its "
            'value. Store it with `quaero secrets set NAME`, and write "{NAME}" as `api_key`, or '
            "as `bearer`, `password`, `cookies` or one of `headers` in the `auth` table. "
            "If it is no credential, rename the key"
        )


def _is_written_out(value: Any) -> bool:
    return bool(value) and value is not True and not _NAMES_A_SECRET.fullmatch(str(value))
