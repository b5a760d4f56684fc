from django.urls import path

from quaero.dashboard import overview, places, signin, sources

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("signin", signin.by_password, name="signin"),
    path("signin/link", signin.by_link, name="signin-link"),
    path("signout", signin.sign_out, name="signout"),
    path("sources/", sources.source_list, name="sources"),
    path("sources/new", sources.edit, name="source-add"),
    path("sources/events/", sources.dead_events, name="source-events"),
    path("sources/events/<pk>", sources.settle_event, name="source-event"),
    path("sources/<pk>/", sources.source_detail, name="source"),
    path("sources/<pk>/edit", sources.edit, name="source-edit"),
    path("sources/<pk>/control", sources.control, name="source-control"),
    path("jobs/<int:job_id>/places.<slug:format>", places.download, name="places-download"),
]
