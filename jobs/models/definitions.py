from django.db import models


class JobDefinition(models.Model):
    """What to do and when. Write it through `jobs.definitions.store`."""

    class Origin(models.TextChoices):
        FILE = "file"
        COMMAND = "command"
        BROWSER = "browser"
        API = "api"
        SOURCE = "source"

    id = models.CharField(primary_key=True, max_length=100)
    toml = models.TextField("TOML")
    # The text as understood, and the parts of that which lists and the tick select by.
    spec = models.JSONField()
    name = models.CharField(max_length=200)
    enabled = models.BooleanField(default=True)
    system = models.BooleanField(default=False)
    schedule = models.CharField(max_length=200, blank=True)
    priority = models.IntegerField(default=50)
    kinds = models.TextField(blank=True)  # Its steps' actions and source types: " crawl web ".
    next_run_at = models.DateTimeField(null=True, blank=True)

    origin = models.CharField(max_length=10, choices=Origin)
    # Private addresses that the operator named. Outside the TOML, so no edit can grant it.
    trusted_origins = models.JSONField(default=list, blank=True)
    file_path = models.TextField(blank=True)
    file_hash = models.CharField(max_length=64, blank=True)
    file_machine = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = "definition"
        indexes = [models.Index(fields=["next_run_at"])]

    def __str__(self) -> str:
        return self.name


class DefinitionVersion(models.Model):
    """A text that the definition had until `replaced_at`."""

    definition = models.ForeignKey(JobDefinition, models.CASCADE, related_name="versions")
    toml = models.TextField("TOML")
    origin = models.CharField(max_length=10, choices=JobDefinition.Origin)
    trusted = models.BooleanField(default=False)  # The operator wrote it.
    replaced_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.definition_id} until {self.replaced_at:%Y-%m-%d %H:%M}"
