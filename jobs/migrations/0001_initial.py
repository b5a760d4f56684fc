import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("django_q", "0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cluster",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("machine", models.CharField(max_length=255)),
                ("pid", models.IntegerField()),
                ("workers", models.IntegerField()),
                ("shared_tasks", models.IntegerField()),
                ("started_at", models.DateTimeField(auto_now_add=True)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="DeadEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("entry_id", models.CharField(max_length=50, verbose_name="stream entry")),
                ("body", models.TextField()),
                ("error", models.TextField()),
                ("failed_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Host",
            fields=[
                ("name", models.CharField(max_length=300, primary_key=True, serialize=False)),
                ("last_request_at", models.DateTimeField(null=True)),
                ("last_delay", models.FloatField(default=0)),
                ("blocked_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ProcessedEvent",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                (
                    "processed_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("value", models.TextField()),
                (
                    "origin",
                    models.CharField(
                        blank=True,
                        help_text="The only site it is sent to, such as https://wiki.example.com. Left empty, it goes only to services named in the settings.",
                        max_length=300,
                    ),
                ),
                ("description", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="State",
            fields=[
                ("name", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("value", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("definition_id", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=200)),
                ("description", models.TextField(blank=True)),
                ("action", models.CharField(blank=True, max_length=100)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("draft", "Draft"),
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("paused", "Paused"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                            ("skipped", "Skipped"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("error", models.TextField(blank=True)),
                ("priority", models.IntegerField(default=50)),
                ("trigger", models.CharField(blank=True, max_length=20)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("queued", models.BooleanField(default=False)),
                ("attempts", models.IntegerField(default=0)),
                ("seconds_left", models.FloatField(null=True)),
                ("run_number", models.IntegerField(default=0)),
                ("retry_attempt", models.IntegerField(default=0)),
                ("counted_at", models.DateTimeField(null=True)),
                ("progress", models.JSONField(default=dict)),
                ("checkpoint", models.JSONField(default=dict)),
                ("snapshot", models.JSONField(default=dict)),
                ("toml", models.TextField(blank=True, verbose_name="TOML")),
                ("trusted_origins", models.JSONField(default=list)),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="jobs.job",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="started",
                        to="jobs.job",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JobDefinition",
            fields=[
                ("id", models.CharField(max_length=100, primary_key=True, serialize=False)),
                ("toml", models.TextField(verbose_name="TOML")),
                ("spec", models.JSONField()),
                ("name", models.CharField(max_length=200)),
                ("enabled", models.BooleanField(default=True)),
                ("system", models.BooleanField(default=False)),
                ("schedule", models.CharField(blank=True, max_length=200)),
                ("priority", models.IntegerField(default=50)),
                ("kinds", models.TextField(blank=True)),
                ("next_run_at", models.DateTimeField(blank=True, null=True)),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("file", "File"),
                            ("command", "Command"),
                            ("browser", "Browser"),
                            ("api", "Api"),
                            ("source", "Source"),
                        ],
                        max_length=10,
                    ),
                ),
                ("trusted_origins", models.JSONField(blank=True, default=list)),
                ("file_path", models.TextField(blank=True)),
                ("file_hash", models.CharField(blank=True, max_length=64)),
                ("file_machine", models.CharField(blank=True, max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "verbose_name": "definition",
                "indexes": [
                    models.Index(fields=["next_run_at"], name="jobs_jobdef_next_ru_77fc36_idx")
                ],
            },
        ),
        migrations.CreateModel(
            name="DefinitionVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("toml", models.TextField(verbose_name="TOML")),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("file", "File"),
                            ("command", "Command"),
                            ("browser", "Browser"),
                            ("api", "Api"),
                            ("source", "Source"),
                        ],
                        max_length=10,
                    ),
                ),
                ("trusted", models.BooleanField(default=False)),
                ("replaced_at", models.DateTimeField(auto_now_add=True)),
                (
                    "definition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="versions",
                        to="jobs.jobdefinition",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="JobLog",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "level",
                    models.CharField(
                        choices=[
                            ("debug", "Debug"),
                            ("info", "Info"),
                            ("warn", "Warn"),
                            ("error", "Error"),
                        ],
                        max_length=5,
                    ),
                ),
                ("message", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="logs",
                        to="jobs.job",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tree_logs",
                        to="jobs.job",
                    ),
                ),
            ],
            options={
                "verbose_name": "log entry",
                "verbose_name_plural": "log entries",
            },
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                (
                    "ormq_ptr",
                    models.OneToOneField(
                        auto_created=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        parent_link=True,
                        primary_key=True,
                        serialize=False,
                        to="django_q.ormq",
                    ),
                ),
                ("label", models.CharField(max_length=200, unique=True)),
                ("priority", models.IntegerField(default=50)),
                ("ready_at", models.DateTimeField()),
                ("shared", models.BooleanField(default=False)),
                ("deliveries", models.IntegerField(default=0)),
                ("dead", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True)),
                ("token", models.CharField(max_length=32, null=True, unique=True)),
                ("cluster", models.CharField(blank=True, max_length=32)),
                ("lease_until", models.DateTimeField(null=True)),
                ("again", models.BooleanField(default=False)),
                (
                    "job",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="message",
                        to="jobs.job",
                    ),
                ),
            ],
            bases=("django_q.ormq",),
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", models.CharField(blank=True, max_length=200)),
                ("url", models.TextField(blank=True, verbose_name="URL")),
                ("enabled", models.BooleanField(default=False)),
                (
                    "priority",
                    models.CharField(
                        choices=[
                            ("critical", "Critical"),
                            ("high", "High"),
                            ("normal", "Normal"),
                            ("low", "Low"),
                        ],
                        default="normal",
                        max_length=10,
                    ),
                ),
                ("rate_limit", models.JSONField(default=int)),
                ("rate_has_no_unit", models.BooleanField(default=False)),
                ("max_depth", models.IntegerField(default=2)),
                ("max_pages", models.IntegerField(default=10000)),
                ("include_patterns", models.JSONField(blank=True, default=list)),
                ("exclude_patterns", models.JSONField(blank=True, default=list)),
                ("content_selector", models.TextField(blank=True)),
                ("exclude_selectors", models.JSONField(blank=True, default=list)),
                ("tags", models.JSONField(blank=True, default=list)),
                ("auth", models.JSONField(blank=True, default=dict)),
                ("schedule", models.CharField(blank=True, max_length=200)),
                ("timezone", models.CharField(default="UTC", max_length=100)),
                ("max_retries", models.IntegerField(default=3)),
                ("retry_backoff_seconds", models.IntegerField(default=60)),
                ("stamps", models.JSONField(default=dict)),
                ("was_enabled", models.BooleanField(default=False)),
                ("external", models.BooleanField(default=False)),
                ("trusted", models.BooleanField(default=False)),
                ("paused", models.BooleanField(default=False)),
                ("run_count", models.IntegerField(default=0)),
                ("failure_count", models.IntegerField(default=0)),
                ("current_retry_count", models.IntegerField(default=0)),
                ("last_failure_at", models.DateTimeField(null=True)),
                ("backoff_until", models.DateTimeField(null=True)),
                ("last_run_ended_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                (
                    "definition",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="jobs.jobdefinition",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="HostLease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("token", models.CharField(db_index=True, max_length=32)),
                ("slots", models.IntegerField()),
                ("delay", models.FloatField()),
                ("concurrency", models.IntegerField()),
                ("expires_at", models.DateTimeField()),
                (
                    "host",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="leases",
                        to="jobs.host",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("host", "token"), name="one_lease_each")
                ],
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["status", "parent"], name="jobs_job_status_6dd8e7_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["parent", "created_at"], name="jobs_job_parent__5ba0c2_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["parent", "status"], name="jobs_job_parent__9011bb_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                fields=["definition_id", "parent", "id"], name="jobs_job_definit_0742fd_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("queued", True)), fields=["id"], name="job_queued"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(
                    ("parent", None), ("status__in", ["pending", "running", "paused"])
                ),
                fields=("definition_id",),
                name="one_active_job_per_definition",
            ),
        ),
        migrations.AddIndex(
            model_name="joblog",
            index=models.Index(fields=["root", "id"], name="jobs_joblog_root_id_2681f6_idx"),
        ),
        migrations.AddIndex(
            model_name="joblog",
            index=models.Index(
                fields=["root", "level", "id"], name="jobs_joblog_root_id_213a64_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="joblog",
            index=models.Index(fields=["created_at"], name="jobs_joblog_created_0b25e1_idx"),
        ),
        migrations.AddIndex(
            model_name="message",
            index=models.Index(
                fields=["dead", "-priority", "ready_at"], name="jobs_messag_dead_30236e_idx"
            ),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["name"], name="jobs_source_name_84780e_idx"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["created_at"], name="jobs_source_created_85303b_idx"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("parent", None)),
                fields=["definition_id", "id"],
                name="job_runs",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("parent", None)),
                fields=["id", "name", "definition_id"],
                name="job_list",
            ),
        ),
    ]
