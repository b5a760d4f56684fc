"""What the dashboard's forms share."""

import re
from typing import Any

from django import forms

from jobs.errors import Refused

_KEY = re.compile(r"(?:^|; )(\w+)(?:\[\d+\]|\.\w+)*: ")


class Lines(forms.Field):
    """A list, written one item to a line."""

    def __init__(self, **options: Any) -> None:
        widget = forms.Textarea({"rows": 2, "spellcheck": "false"})
        super().__init__(required=False, widget=widget, **options)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> Any:
        return [line.strip() for line in (value or "").splitlines() if line.strip()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool(self.to_python(self.prepare_value(initial)) != self.to_python(data))


def add_refusal(form: forms.BaseForm, error: Refused) -> None:
    """Puts each "key: cause" of a refusal beside the field for that key."""
    general, *pairs = _KEY.split(re.sub(r"^step '[^']*': ", "", str(error)))
    if general:
        form.add_error(None, general)
    for key, cause in zip(pairs[::2], pairs[1::2], strict=True):
        if key in form.fields:
            form.add_error(key, cause[:1].upper() + cause[1:])
        else:
            form.add_error(None, f"{key}: {cause}")
