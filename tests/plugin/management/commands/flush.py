"""Stands in for Django's `flush`, which ends every test that commits."""

from django.core.management.commands import flush
from django.db import connection

from crawler.search import index

# Making these again took most of Django's time, and no test changes them.
KEPT = {"auth_permission", "django_content_type"}


class Command(flush.Command):
    def handle(self, **options):
        tables = {*connection.introspection.django_table_names(), *index.TABLES} - KEPT
        connection.ops.execute_sql_flush(connection.ops.sql_flush(self.style, sorted(tables)))
