"""Django REST framework over the tables `posts` and `tasks`: whole rows, and their IDs alone, 25 a page."""

import os

import django
from django.conf import settings
from django.core.management import execute_from_command_line

if "POSTGRES_PORT" in os.environ:
    address = {"HOST": "127.0.0.1", "PORT": os.environ["POSTGRES_PORT"], "USER": "postgres"}
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", **address}
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    CORS_ALLOW_ALL_ORIGINS=True,
    DATABASES={"default": database},
    MIDDLEWARE=["corsheaders.middleware.CorsMiddleware"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="for tests",
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "PAGE_SIZE": 25,
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

# These read the settings as they are imported.
from django.db import models  # noqa: E402
from django.urls import path  # noqa: E402
from django_filters.rest_framework import DjangoFilterBackend  # noqa: E402
from rest_framework import filters, generics, pagination, serializers  # noqa: E402


class Post(models.Model):
    title = models.TextField()

    class Meta:
        app_label = "blog"
        db_table = "posts"


class Task(models.Model):
    title = models.TextField()
    status = models.TextField()
    priority = models.TextField()
    due = models.DateField(null=True)
    price = models.DecimalField(max_digits=6, decimal_places=2)

    class Meta:
        app_label = "blog"
        db_table = "tasks"


class Cursors(pagination.CursorPagination):
    ordering = "id"


def listing(*names, table=Post, paging=pagination.PageNumberPagination):
    class Serializer(serializers.ModelSerializer):
        class Meta:
            model = table
            fields = names

    class View(generics.ListAPIView):
        queryset = table.objects.order_by("id")
        serializer_class = Serializer
        filter_backends = [DjangoFilterBackend, filters.OrderingFilter]
        filterset_fields = {"id": ["in"], **({"status": ["exact"]} if table is Task else {})}
        ordering_fields = "__all__"
        pagination_class = paging

    return View.as_view()


urlpatterns = [
    path("posts/", listing("id", "title")),
    path("post-ids/", listing("id")),
    path("tasks/", listing("id", "title", "status", "priority", "due", "price", table=Task)),
    path("task-ids/", listing("id", table=Task)),
    path("history/", listing("id", paging=Cursors)),
]

execute_from_command_line()
