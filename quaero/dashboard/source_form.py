"""The form for a source, in the dashboard and in the admin."""

from collections.abc import Iterator
from typing import Any

from django import forms

from jobs.errors import Refused
from jobs.models import Source
from jobs.sources import editing, fields, queries
from quaero import access
from quaero.dashboard.forms import Lines, add_refusal


class AuthLines(Lines):
    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        headers = {f"headers.{name}": text for name, text in value.get("headers", {}).items()}
        return "\n".join(f"{k} = {v}" for k, v in (value | headers).items() if k != "headers")

    def to_python(self, value: Any) -> Any:
        try:
            return fields.typed_auth(super().to_python(value))
        except Refused as error:
            raise forms.ValidationError(str(error)) from None


class Rate(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return value or ""

    def to_python(self, value: Any) -> Any:
        return fields.typed_rate((value or "0").strip())


class SourceForm(forms.ModelForm):  # type: ignore[type-arg]
    MAIN = ["url", "name", "priority", "rate_limit", "max_depth", "enabled"]

    url = forms.CharField(
        label="URL", help_text="Where the crawl starts. It covers the whole host."
    )
    rate_limit = Rate(
        required=False,
        help_text="Requests a second, or a delay such as 2s. Empty is one request a second.",
    )
    include_patterns = Lines(help_text="Regexes, one a line. If there are any, one must match.")
    exclude_patterns = Lines(help_text="Regexes, one a line. A URL that matches is never fetched.")
    content_selector = forms.CharField(
        required=False, help_text="CSS for the main content, in place of the guess."
    )
    exclude_selectors = Lines(help_text="CSS for parts to leave out, one a line.")
    tags = Lines(help_text="One a line. They are copied to every document.")
    auth = AuthLines(label="Credentials", help_text="Name a secret: bearer = {wiki_token}")

    class Meta:
        model = Source
        fields = fields.NAMES
        labels = {"timezone": "Time zone", "retry_backoff_seconds": "First retry after"}
        help_texts = {
            "name": "Empty takes it from the URL.",
            "priority": "Starts the interval at 15, 30, 60 or 180 minutes, and orders the queue.",
            "max_depth": "2 is the start page and the pages it links to. -1 is no limit.",
            "max_pages": "0 is no limit.",
            "schedule": "Cron, such as 30 6 * * *, in place of the computed interval.",
            "timezone": "Of the schedule, such as Europe/Paris.",
            "max_retries": "Of a failed run, before the interval doubles.",
            "retry_backoff_seconds": "In seconds. Each later retry waits twice as long.",
        }

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.is_new = self.instance._state.adding
        if self.is_new:
            self.initial["enabled"] = True
        # Changes count from what the page showed, so one that was left open undoes nothing.
        for name, field in self.fields.items():
            was_shown = not self.is_bound or f"initial-{name}" in self.data
            field.show_hidden_initial = was_shown and not self.is_new

    def main_fields(self) -> Iterator[forms.BoundField]:
        return (self[name] for name in self.MAIN)

    def other_fields(self) -> Iterator[forms.BoundField]:
        return (field for field in self if field.name not in self.MAIN)

    def clean(self) -> dict[str, Any]:
        try:
            if not self.errors and self.is_new:
                editing.clean_new(self._given())
            elif not self.errors:
                editing.clean_change(self.instance, self._given())
        except Refused as error:
            add_refusal(self, error)
        return self.cleaned_data

    def apply(self, user: access.Visitor) -> Source:
        """In place of `save`: a source changes only through an event."""
        trusted = access.is_trusted(user)
        if self.is_new:
            return editing.create(self._given(), trusted=trusted)
        return editing.update(queries.get(self.instance.pk), self._given(), trusted=trusted)

    def _given(self) -> dict[str, Any]:
        """Trust goes with naming the URL, which saving does and another of the buttons does not."""
        named = "_button" not in self.data and self.cleaned_data["url"] == self.initial.get("url")
        return {name: self.cleaned_data[name] for name in ["url"] * named + self.changed_data}
