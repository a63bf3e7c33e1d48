"""An ordinary Django project, for test/t/081_django.pl. It reaches its database through pgbouncer."""
import os

SECRET_KEY = "only for a test"
USE_TZ = True
TIME_ZONE = "UTC"
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "shop",
]

DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": os.environ["POOL_FOLDER"],
        "PORT": os.environ["POOL_PORT"],
        "NAME": "postgres",
        "USER": "shop",
        "DISABLE_SERVER_SIDE_CURSORS": True,
    }
}
