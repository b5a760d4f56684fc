"""Signing in, by password or by one-time link, and out."""

from hashlib import sha256
from typing import Any

from django.contrib import messages
from django.contrib.auth import BACKEND_SESSION_KEY, login, update_session_auth_hash
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm, PasswordChangeForm, SetPasswordForm
from django.contrib.auth.models import User
from django.core.cache import cache
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_GET, require_http_methods
from sesame.utils import get_user

from quaero import access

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
    redirect_authenticated_user = True  # A link may have signed them in, in another tab.

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if form.has_error("__all__", "too_many"):
            response.status_code = 429
        return response


@login_not_required
@require_GET  # Not HEAD, with which mail scanners would use links up.
def by_link(request: HttpRequest) -> HttpResponse:
    user = get_user(request, update_last_login=False)
    # A new time of last sign-in voids the link. Of two visits at once, one sets it.
    if user:
        unchanged = User.objects.filter(pk=user.pk, last_login=user.last_login)
        if unchanged.update(last_login=timezone.now()):
            login(request, user)
    if request.user.is_authenticated:
        return redirect("overview")
    return render(request, "dashboard/signin.html", {"bad_link": True}, status=403)


@access.for_viewers_too
@require_http_methods(["GET", "HEAD", "POST"])
def set_password(request: HttpRequest) -> HttpResponse:
    """Someone who signed in by link has no password yet, or has forgotten it."""
    assert isinstance(request.user, User)
    by_link = request.session[BACKEND_SESSION_KEY].startswith("sesame.")
    kind = SetPasswordForm if by_link else PasswordChangeForm
    form = kind(request.user, request.POST if request.method == "POST" else None)
    form.fields["new_password1"].help_text = "At least 8 characters, and not a common one."
    if not form.is_valid():
        return render(request, "dashboard/password.html", {"form": form})
    update_session_auth_hash(request, form.save())
    messages.success(request, "Your password is set.")
    return redirect("overview")


by_password = PasswordView.as_view()
sign_out = login_not_required(auth_views.LogoutView.as_view())
