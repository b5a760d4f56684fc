from django.db import models


class Host(models.Model):
    """When a host may next be asked, for whoever leases it next."""

    name = models.CharField(primary_key=True, max_length=300)
    last_request_at = models.DateTimeField(null=True)
    last_delay = models.FloatField(default=0)
    blocked_until = models.DateTimeField(null=True)
    blocked_for = models.FloatField(default=600)  # The whole rest, in seconds.

    def __str__(self) -> str:
        return self.name


class HostLease(models.Model):
    """A task's share of a host's connections. With no slots, it is a place in the line."""

    host = models.ForeignKey(Host, models.CASCADE, related_name="leases")
    token = models.CharField(max_length=32, db_index=True)
    slots = models.IntegerField()
    delay = models.FloatField()
    concurrency = models.IntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["host", "token"], name="one_lease_each")]

    def __str__(self) -> str:
        return f"{self.slots} connections to {self.host_id}"


class Secret(models.Model):
    """A credential that definitions name as "{name}". Nothing shows its value again."""

    name = models.CharField(primary_key=True, max_length=100)
    value = models.TextField()
    origin = models.CharField(
        max_length=300,
        blank=True,
        help_text="The only site it is sent to, such as https://wiki.example.com. "
        "Left empty, it goes only to services named in the settings.",
    )
    description = models.CharField(max_length=200, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
