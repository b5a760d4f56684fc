"""The base of every table in a definition, and the field types that they share."""

import ast
import difflib
import inspect
import re
import textwrap
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationInfo,
    model_validator,
)

from jobs.definitions import leaks
from jobs.outbound.urls import clean_url
from jobs.utils.values import split_commas

MAX_KEYS = 200
# "%20" is a space in a URL that was cleaned on its way here.
_SECOND_URL = re.compile(r"(?i)(?:[,;\s]|%20)https?://|,\s+[\w-]+(?:\.[\w-]+)+/")


def warn(info: ValidationInfo, message: str) -> None:
    """Tells whoever loads the definition about something that does not stop it."""
    if info.context is not None:
        info.context.append(message)


def suggestion(word: str, choices: list[str]) -> str:
    word = word.lower().replace("-", "_")
    # Two swapped letters leave a short word too unlike itself for difflib.
    close = [choice for choice in choices if sorted(choice) == sorted(word)]
    close += difflib.get_close_matches(word, choices, n=1, cutoff=0.8)
    return f"; did you mean {close[0]!r}?" if close else ""


class Documented(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        """Describes each key by the string beneath it.

        pydantic's `use_attribute_docstrings` would read the source each time a command starts.
        """
        generated = handler(schema)
        keys = handler.resolve_ref_schema(generated)["properties"]
        for model in cls.__mro__[: cls.__mro__.index(Documented)]:
            [table] = ast.parse(textwrap.dedent(inspect.getsource(model))).body
            for statements in pairwise(ast.iter_child_nodes(table)):
                match statements:
                    case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(text))):
                        keys.get(key, {}).setdefault("description", inspect.cleandoc(text))
        return generated


class Options(Documented):
    """Honours or reports every key: a typo or a credential is refused, any other is named."""

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    # Keys that real files carry and that have no effect here.
    unsupported: ClassVar[set[str]] = set()

    @model_validator(mode="before")
    @classmethod
    def _report_unknown_keys(cls, data: Any, info: ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        known = cls.model_fields
        if len(data) > MAX_KEYS:
            raise ValueError(f"a table may have at most {MAX_KEYS} keys")
        for key in data:
            if key in known:
                continue
            leaks.refuse(key, data[key])
            if key not in cls.unsupported and (hint := suggestion(key, list(known))):
                raise ValueError(f"unknown key {key!r}{hint}")
            if "password" in known:  # In a table of credentials, any stranger may be one.
                raise ValueError(f"unknown key {key!r}; the keys here are {', '.join(known)}")
            warn(info, f"{key!r} is not a key that Quaero uses here, and is ignored")
        return {key: value for key, value in data.items() if key in known}

    def named_urls(self) -> list[str]:
        """The addresses written here. If the operator wrote them, they may be private."""
        return []

    def named_steps(self) -> list[str]:
        """The steps whose results are used here, which must come earlier."""
        return []

    def lacks(self) -> str:
        """A sentence, if these keys are not enough to run. It is a warning until the step runs."""
        return ""


class _OrString(BeforeValidator):
    """Reads a string as a list, and tells editors that either will do."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> Any:
        return {"anyOf": [handler(schema), {"type": "string"}]}


def _one_or_many(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def one_url(text: str) -> str:
    if _SECOND_URL.search(text.strip()):
        raise ValueError(
            'this looks like several URLs; give each by itself, as in ["https://a.example/", '
            '"https://b.example/"]. If it is one, write the ":" of the URL inside it as %3A'
        )
    return clean_url(text)


OneOrMany = _OrString(_one_or_many)
CommaSeparated = _OrString(split_commas)
Url = Annotated[str, AfterValidator(one_url)]
Word = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100)]
Words = Annotated[list[Word], Field(max_length=100), CommaSeparated]
