from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from quaero.mcp.views import endpoint

admin.autodiscover()

urlpatterns = [
    path("", include("quaero.dashboard.urls")),
    # One door for passwords, so that one limit slows all guessing.
    path("admin/login/", RedirectView.as_view(pattern_name="signin", query_string=True)),
    path("", include("quaero.api.urls")),
    path("", include("quaero.api.firecrawl.urls")),
    path("mcp", endpoint, name="mcp"),
    path("admin/", admin.site.urls),
]
