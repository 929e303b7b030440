"""Delete old processes with Django's cascade: `python django_delete.py PORT DATABASE CUTOFF`."""

import sys

import django
from django.conf import settings
from django.db import models

_DATABASE = {"HOST": "127.0.0.1", "PORT": sys.argv[1], "NAME": sys.argv[2], "USER": "postgres"}
settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", **_DATABASE}},
    INSTALLED_APPS=["__main__"],
    USE_TZ=False,
)
django.setup()


class Process(models.Model):
    created_at = models.DateTimeField()
    status = models.TextField()
    name = models.TextField()

    class Meta:
        db_table = "process"


class Step(models.Model):
    process = models.ForeignKey(Process, models.CASCADE)
    name = models.TextField()

    class Meta:
        db_table = "step"


class Log(models.Model):
    step = models.ForeignKey(Step, models.CASCADE)
    line = models.TextField()

    class Meta:
        db_table = "log"


Process.objects.filter(created_at__lt=sys.argv[3], status="done").delete()
