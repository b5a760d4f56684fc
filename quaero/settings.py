"""Django's settings, all derived from the operator's (see `config.py`)."""

import re
import secrets
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import dj_database_url

from jobs.errors import Refused
from quaero import config

QUAERO = config.load()
DATA_DIR = config.data_dir()

# A wheel carries templates, static files and examples inside the package; a checkout, beside it.
_package = Path(__file__).parent
ASSETS_DIR = _package if (_package / "templates").is_dir() else _package.parent

# Commands that need no data folder run on a key that signs nothing lasting.
_key_file = DATA_DIR / "secret_key"
SECRET_KEY = QUAERO.secret_key or (
    _key_file.read_text().strip() if _key_file.is_file() else secrets.token_urlsafe(50)
)

DEBUG = False
ROOT_URLCONF = "quaero.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "quaero",
    "jobs",
    "crawler",
    "places",
    *QUAERO.apps,
    # The URLs load the admin's modules, so that commands start without them.
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "django_q",
]

MIDDLEWARE = [
    "quaero.middleware.public_scheme",
    "quaero.middleware.content_security_policy",
    "quaero.middleware.upload_limit",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "quaero.middleware.Refusals",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "quaero.dashboard.context.permissions",
            ]
        },
    }
]

STATIC_URL = "/static/"
# As an installed app, django-ninja would be imported by every command. Only its files are needed.
_ninja = Path(str(distribution("django-ninja").locate_file("ninja")))
STATICFILES_DIRS = [ASSETS_DIR / "static", _ninja / "static"]
WHITENOISE_USE_FINDERS = True  # No collectstatic step.

AUTHENTICATION_BACKENDS = [
    "django.contrib.auth.backends.ModelBackend",
    "sesame.backends.ModelBackend",
]
SESAME_ONE_TIME = True
SESAME_INVALIDATE_ON_PASSWORD_CHANGE = False  # `users add` prints a link; a password may follow.
SESAME_MAX_AGE = 24 * 3600
LOGIN_URL = LOGOUT_REDIRECT_URL = "signin"
LOGIN_REDIRECT_URL = "overview"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword", "UserAttributeSimilarity")
]
# It counts password guesses. Room enough that guessing at other names evicts no count.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

DATA_UPLOAD_MAX_MEMORY_SIZE = 4_000_000  # The largest definition, as a form encodes it.
CONTENT_SECURITY_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
if QUAERO.public_url:
    ALLOWED_HOSTS.append(re.sub(r":\d+$", "", QUAERO.public_host))
    CSRF_TRUSTED_ORIGINS = [QUAERO.public_url]
if QUAERO.public_url.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = QUAERO.public_host
    SECURE_HSTS_SECONDS = 180 * 86400
    # Whether HSTS covers subdomains, or is preloaded, is for the domain's owner to say.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]


def database_at(url: str) -> dict[str, Any]:
    database: dict[str, Any] = {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "quaero.sqlite3",
    }
    if url:
        if not url.startswith(("postgres://", "postgresql://", "sqlite://")):
            raise Refused("database_url must start with postgresql:// or sqlite://")
        try:
            database = dict(dj_database_url.parse(url))
        except ValueError as error:
            raise Refused(f"database_url: {error}") from None
    given = database.get("OPTIONS", {})
    if "sqlite" in database["ENGINE"]:
        defaults: dict[str, Any] = {
            "transaction_mode": "IMMEDIATE",
            "timeout": 20,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
            "PRAGMA journal_size_limit=67108864; PRAGMA cache_size=-8000;"
            "PRAGMA wal_autocheckpoint=3000",
        }
    else:
        defaults = {"connect_timeout": 10}
    options = defaults | given
    return database | {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


DATABASES = {"default": database_at(QUAERO.database_url)}

Q_CLUSTER = {
    "name": QUAERO.queue.queue_name,
    "orm": "default",
    "broker_class": "jobs.queue.broker.Broker",
    "workers": QUAERO.queue.concurrency,
    # Leases, deadlines, retries and schedules are ours (jobs/queue), so django-q2's are off.
    "timeout": 1,
    "scheduler": False,
    "recycle": 0,
    "save_limit": -1,
    "log_level": "WARNING",
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} {message}", "style": "{"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "urllib3": {"level": "ERROR"}},
}
