"""Many sources, quickly. Import it once Django is set up."""

from copy import copy
from uuid import uuid4

from jobs.models import JobDefinition, Priority, Source
from jobs.sources import definition, editing


def add(count):
    """Copies of one real source of each priority, as adding each in turn would take minutes."""
    for priority in Priority.values:
        fields = {"url": "http://127.0.0.1:9/", "name": priority, "priority": priority}
        original = editing.create(fields, trusted=False)
        sources, rows = [], []
        for number in range(count // len(Priority) - 1):
            source, row = copy(original), copy(original.definition)
            source.pk = uuid4()
            source.name = row.name = f"{priority} {number}"
            row.pk = definition.id_for(source.pk)
            source.definition = row
            sources.append(source)
            rows.append(row)
        JobDefinition.objects.bulk_create(rows)
        Source.objects.bulk_create(sources)
