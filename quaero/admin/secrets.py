from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest

from jobs.definitions import store
from jobs.errors import Refused
from jobs.models import Secret
from jobs.outbound import secrets
from quaero.admin.base import Window


class SecretForm(forms.ModelForm):
    """Takes a value and never shows one."""

    new_value = forms.CharField(
        label="Value",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password", "class": "vTextField"}),
        help_text="It is never shown again. Leave it empty to keep the present one.",
    )

    class Meta:
        model = Secret
        fields = ["name", "origin", "description"]

    def clean(self) -> dict[str, Any]:
        super().clean()  # Turns on the check that the name is new.
        data, stored = self.cleaned_data, self.instance
        if self.errors:
            return data
        try:
            _, value, data["origin"] = secrets.clean(
                stored.pk or data["name"], data["new_value"] or stored.value, data["origin"]
            )
        except Refused as error:
            raise forms.ValidationError(str(error)) from None
        # Otherwise whoever may edit a secret could have it sent to a site of their own.
        if data["origin"] != stored.origin and not data["new_value"]:
            raise forms.ValidationError("To change the origin, type the value again")
        stored.value = value
        return data


@admin.register(Secret)
class SecretAdmin(Window):
    form = SecretForm
    list_display = ["name", "origin", "description", "updated_at"]
    search_fields = ["name", "origin"]
    ordering = ["name"]

    def name_for_deletion(self, row: Secret) -> str:
        return f"{row.name}. {store.secret_warning(row.name)}".removesuffix(". ")

    def get_fields(self, request: HttpRequest, obj: Secret | None = None) -> list[Any]:
        writes = obj is None or self.has_change_permission(request, obj)
        return ["name", *(["new_value"] if writes else []), "origin", "description"]

    def get_readonly_fields(self, request: HttpRequest, obj: Secret | None = None) -> list[str]:
        return ["name"] if obj else []
