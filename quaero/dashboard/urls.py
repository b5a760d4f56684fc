from django.urls import path

from quaero.dashboard import overview, signin

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("signin", signin.by_password, name="signin"),
    path("signin/link", signin.by_link, name="signin-link"),
    path("signout", signin.sign_out, name="signout"),
]
