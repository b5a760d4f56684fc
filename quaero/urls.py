from django.contrib import admin
from django.urls import path
from sesame.views import LoginView

admin.autodiscover()

urlpatterns = [
    path("signin/link", LoginView.as_view(), name="signin-link"),
    path("admin/", admin.site.urls),
]
