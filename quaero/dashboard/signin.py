"""Signing in, by password or by one-time link, and out."""

from hashlib import sha256
from typing import Any

from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.shortcuts import redirect, render
from sesame.views import LoginView

TRIES = 5
MINUTES = 5


class PasswordForm(AuthenticationForm):
    """Counts tries by name: behind a proxy, all visitors have one address."""

    error_messages = AuthenticationForm.error_messages | {
        "invalid_login": "That name and password do not match.",
        "too_many": f"Too many tries. Wait {MINUTES} minutes, or use a sign-in link.",
    }

    def clean(self) -> dict[str, Any]:
        key = "tries:" + sha256(self.cleaned_data.get("username", "").encode()).hexdigest()
        if not self.errors:
            # Counted first, so that parallel guesses gain nothing.
            tries = 1 if cache.add(key, 1, MINUTES * 60) else cache.incr(key)
            if tries > TRIES:
                raise ValidationError(self.error_messages["too_many"], code="too_many")
            super().clean()
            cache.delete(key)
        return self.cleaned_data


class PasswordView(auth_views.LoginView):
    template_name = "dashboard/signin.html"
    form_class = PasswordForm

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "too_many"):
            response.status_code = 429
        return response


class LinkView(LoginView):  # type: ignore[misc]
    def login_failed(self) -> HttpResponse:
        if self.request.user.is_authenticated:
            return redirect("overview")
        return render(self.request, "dashboard/signin.html", {"bad_link": True}, status=403)


by_password = PasswordView.as_view()
by_link = login_not_required(LinkView.as_view())
sign_out = login_not_required(auth_views.LogoutView.as_view())
