from functools import partial
from typing import Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from jobs.errors import Refused
from quaero import access, controls
from quaero.admin.base import Window
from quaero.models import Event, Notice, Webhook
from quaero.models.webhooks import DEFAULT_EVENTS
from quaero.webhooks import outbox, store

Webhooks = QuerySet[Webhook]


class WebhookForm(forms.ModelForm):
    events = forms.MultipleChoiceField(
        choices=Event.choices, initial=DEFAULT_EVENTS, widget=forms.CheckboxSelectMultiple
    )

    class Meta:
        model = Webhook
        fields = ["name", "url", "events", "definition_id", "matching", "tag"]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if self.errors:
            return data
        try:
            if not self.instance.pk:
                store.check_new(data["name"])
            store.clean(**{name: value for name, value in data.items() if name != "name"})
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        return data


@admin.register(Webhook)
class WebhookAdmin(Window):
    form = WebhookForm
    list_display = ["name", "url", "definition_id", "matching", "enabled", "last_error"]
    ordering = ["name"]
    actions = ["test", "retry", "enable", "disable", "rotate"]

    def get_readonly_fields(self, request: HttpRequest, obj: Webhook | None = None) -> list[str]:
        return ["name", "enabled", "trusted", "last_error", "log"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Webhook | None = None) -> list[Any]:
        return [*WebhookForm.Meta.fields, *self.get_readonly_fields(request, obj)[1:]]

    def buttons(self, row: Webhook) -> list[str]:
        return ["test", "retry", "disable", "rotate"] if row.enabled else ["enable", "rotate"]

    def save_model(self, request: HttpRequest, obj: Webhook, form: Any, change: bool) -> None:
        trusted = access.is_trusted(request.user)
        if change:
            changes = {name: form.cleaned_data[name] for name in form.changed_data}
            store.edit(obj.name, trusted=trusted, **changes)
        else:
            _show_secret(request, store.create(**form.cleaned_data, trusted=trusted))

    def delete_model(self, request: HttpRequest, obj: Webhook) -> None:
        # Outside the admin's transaction, which would lock the notices before their webhook.
        transaction.on_commit(partial(store.delete, obj.name))

    def delete_queryset(self, request: HttpRequest, queryset: Webhooks) -> None:
        for webhook in queryset:
            self.delete_model(request, webhook)

    def log(self, webhook: Webhook) -> str:
        url = reverse("admin:quaero_notice_changelist", query={"webhook__name__exact": webhook.pk})
        return format_html('<a href="{}">What was sent and what waits</a>', url)

    @admin.action(description="Test selected webhooks", permissions=["change"])
    def test(self, request: HttpRequest, rows: Webhooks) -> None:
        controls.apply_to_each(request, rows, outbox.add_test, "Queued a test for", "webhook")

    @admin.action(description="Retry selected webhooks", permissions=["change"])
    def retry(self, request: HttpRequest, rows: Webhooks) -> None:
        controls.apply_to_each(request, rows, outbox.retry, "Retrying the notices of", "webhook")

    @admin.action(description="Enable selected webhooks", permissions=["change"])
    def enable(self, request: HttpRequest, rows: Webhooks) -> None:
        controls.apply_to_each(request, rows, lambda row: _switch(row, True), "Enabled", "webhook")

    @admin.action(description="Disable selected webhooks", permissions=["change"])
    def disable(self, request: HttpRequest, rows: Webhooks) -> None:
        controls.apply_to_each(
            request, rows, lambda row: _switch(row, False), "Disabled", "webhook"
        )

    @admin.action(description="Rotate secret", permissions=["change"])
    def rotate(self, request: HttpRequest, rows: Webhooks) -> None:
        for webhook in rows:
            _show_secret(request, store.rotate(webhook.name))


@admin.register(Notice)
class NoticeAdmin(Window):
    list_display = ["created_at", "webhook", "event", "status", "attempts", "error"]
    list_filter = ["webhook", "status"]
    ordering = ["-pk"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Notice | None = None) -> bool:
        return False


def _switch(webhook: Webhook, enabled: bool) -> None:
    store.edit(webhook.name, trusted=False, enabled=enabled)


def _show_secret(request: HttpRequest, webhook: Webhook) -> None:
    text = f"The signing secret of {webhook.name}, which is not shown again: {webhook.secret}"
    messages.warning(request, text)
