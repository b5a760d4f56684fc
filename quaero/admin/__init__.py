"""The admin: a window on the tables, with buttons that call the same verbs as the dashboard."""

from importlib import import_module

from django.apps import apps
from django.contrib import admin

from quaero.admin import definitions, documents, jobs, secrets, sources, webhooks

__all__ = ["definitions", "documents", "jobs", "secrets", "sources", "webhooks"]

admin.site.site_header = admin.site.site_title = "Quaero admin"
admin.site.index_title = "Tables"

# django-q2's own screens show tables that we leave empty, and would let a message be edited.
import_module("django_q.admin")
for model in apps.get_app_config("django_q").get_models():
    if admin.site.is_registered(model):
        admin.site.unregister(model)
