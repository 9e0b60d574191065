"""Every setting has a safe default. docs/reference/configuration.md lists those that the environment can change."""

import os
import sqlite3
from pathlib import Path
from typing import Any

import django_stubs_ext
import environ
from csp.constants import NONE, SELF
from django.core.exceptions import ImproperlyConfigured

from governance import environment as env
from governance.accounts.settings import *  # noqa: F403
from governance.datadir import data_dir, secret_key

django_stubs_ext.monkeypatch()

DATA_DIR = data_dir()
try:
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
    SECRET_KEY = os.environ.get("EXECMAP_SECRET_KEY") or secret_key(DATA_DIR)
except OSError as error:
    raise ImproperlyConfigured(f"Cannot use {DATA_DIR} as the data folder: {error.strerror}.") from error

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.entries("EXECMAP_ALLOWED_HOSTS")]
DEMO = env.is_on("EXECMAP_DEMO")

if env.is_on("EXECMAP_HTTPS"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = [r"^(healthz|readyz)$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
    ALLAUTH_TRUSTED_PROXY_COUNT = 1

INSTALLED_APPS = [
    "audits",
    "governance.accounts",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "governance.logs.RequestLogMiddleware",
    "governance.middleware.KeepMethodMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "governance.middleware.LockWaitMiddleware",
    "audits.web.repeats.RepeatedFormMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "governance.middleware.RequestLimitsMiddleware",
    "audits.web.kept_forms.KeptFormMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "audits.web.confirmations.ConfirmationMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "governance.urls"
WSGI_APPLICATION = "governance.wsgi.application"

LOCK_WAIT_SECONDS = 30
_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "execmap.sqlite3"}
if env.text("DATABASE_URL"):
    _database = env.parsed_url("DATABASE_URL", environ.Env.db_url_config)
if _database.get("ENGINE") == "django.db.backends.sqlite3":
    # Django accepts older ones, but inserts here need RETURNING.
    if sqlite3.sqlite_version_info < (3, 35):
        raise ImproperlyConfigured(
            f"This Python has SQLite {sqlite3.sqlite_version}. Use one with SQLite 3.35 or later, "
            "or set DATABASE_URL to a PostgreSQL database."
        )
    # IMMEDIATE makes a writer wait its turn, where a deferred transaction would fail on its first write.
    _database["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": LOCK_WAIT_SECONDS,
        "init_command": "PRAGMA journal_mode=WAL",
    }
    # A new connection parses the whole schema again, which takes longer than most requests.
    _database["CONN_MAX_AGE"] = None
elif _database.get("ENGINE") == "django.db.backends.postgresql":
    # The pool doubles its pause after each failure to connect. Giving up early lets the next request try at once.
    _database.setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 8, "timeout": 5, "reconnect_timeout": 2}
    _database["OPTIONS"].setdefault("connect_timeout", 5)
    _database["CONN_HEALTH_CHECKS"] = True
else:
    raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://.")
DATABASES = {"default": _database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES = {"default": {"BACKEND": "governance.cache.CountingCache", "LOCATION": DATA_DIR / "cache"}}

# Cookies ignore ports, so the demo needs its own to run beside a real server.
SESSION_COOKIE_NAME = "execmap_demo" if DEMO else "execmap"

# A wheel holds the templates and static files inside this package; a checkout holds them beside it.
_package = Path(__file__).parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
FORM_RENDERER = "audits.web.forms.base.Renderer"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "audits.web.tags",
                "django.templatetags.static",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_MAX_AGE = 600

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}

# The limits that users meet are checked by name where input is read. These only bound a request's memory.
MAX_REQUEST_BYTES = DATA_UPLOAD_MAX_MEMORY_SIZE = FILE_UPLOAD_MAX_MEMORY_SIZE = 64 * 1024 * 1024
DATA_UPLOAD_MAX_NUMBER_FIELDS = 20_000
DATA_UPLOAD_MAX_NUMBER_FILES = 200
# Never a temporary file: an upload may hold secrets until it has been redacted.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]

API_REQUESTS_A_MINUTE = env.number("EXECMAP_API_REQUESTS_A_MINUTE", default=3000)
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["audits.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["audits.api.authentication.WithinScope"],
    "DEFAULT_THROTTLE_CLASSES": ["audits.api.throttling.TokenThrottle"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["audits.api.parsers.JSONParser"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "audits.api.pagination.Pagination",
    "DEFAULT_SCHEMA_CLASS": "audits.api.schema.Schema",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "audits.api.problems.as_problem",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "execmap",
    "VERSION": "1",
    "DESCRIPTION": (
        "Make a token under [Settings → API tokens](/settings/tokens/), or with `execmap manage issue_token NAME`. "
        "Send it as `Authorization: Bearer TOKEN`; on this page, give it under **Authorize**.\n\n"
        "A token can do no more than its user can. Scopes, such as `read` or `evidence:write`, narrow that further. "
        "Errors follow RFC 9457."
    ),
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/execmap/icon.svg",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None, "defaultModelsExpandDepth": 0},
    # Enumerations stay inline: their generated names would change as routes are added.
    "POSTPROCESSING_HOOKS": [],
}

REDIS_URL = env.redis_url("REDIS_URL")
SWEEP_SECONDS = max(env.number("EXECMAP_SWEEP_SECONDS", default=60), 1)
CELERY_BROKER_URL = REDIS_URL
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
# A lost task does no harm. With this on, a worker that holds one when Redis goes dies as it tries to give it back.
CELERY_BROKER_TRANSPORT_OPTIONS = {"ack_emulation": False}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
# Celery would close the pool after each task, and to connect again takes longer than a short one.
CELERY_DB_REUSE_MAX = 1000
CELERY_BEAT_SCHEDULE_FILENAME = str(DATA_DIR / "beat-schedule")
# A turn that no worker took in time is dropped, since the next one does its work too.
CELERY_BEAT_SCHEDULE = {
    task: {"task": f"audits.tasks.{task}", "schedule": SWEEP_SECONDS, "options": {"expires": 5 * SWEEP_SECONDS}}
    for task in (
        "sweep",
        "deliver",
        "preview_plans",
        "run_imports",
        "refresh_advisories",
        "list_sources",
        "run_campaigns",
    )
}

SITE_URL = env.web_address("EXECMAP_SITE_URL", default="http://127.0.0.1:8000")
OSV_URL = env.web_address("EXECMAP_OSV_URL", default="https://api.osv.dev")
ALLOW_PRIVATE_TARGETS = env.is_on("EXECMAP_ALLOW_PRIVATE_TARGETS")
SENDS_MAIL = bool(env.text("EMAIL_URL"))
if SENDS_MAIL:
    globals().update(env.parsed_url("EMAIL_URL", environ.Env.email_url_config))
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = env.text("EXECMAP_EMAIL_FROM", default="execmap@localhost")

USE_I18N = False
TIME_ZONE = "UTC"
FORMAT_MODULE_PATH = "governance.formats"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"scrubbed": {"()": "governance.logs.Formatter"}},
    "filters": {"exceptions_only": {"()": "governance.logs.ExceptionsOnly"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "scrubbed"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR", "filters": ["exceptions_only"]},
        "execmap.requests": {"level": "INFO" if env.is_on("EXECMAP_LOG_REQUESTS") else "WARNING"},
    },
}
