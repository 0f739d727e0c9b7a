"""Django REST framework JSON:API over seven articles, whose authors are three people."""

import os

import django
from django.conf import settings
from django.core.management import execute_from_command_line

settings.configure(
    ALLOWED_HOSTS=["127.0.0.1"],
    CORS_ALLOW_ALL_ORIGINS=True,
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["DATABASE"]}},
    MIDDLEWARE=["corsheaders.middleware.CorsMiddleware"],
    ROOT_URLCONF=__name__,
    SECRET_KEY="for tests",
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_FILTER_BACKENDS": ["rest_framework_json_api.django_filters.DjangoFilterBackend"],
        "DEFAULT_PAGINATION_CLASS": "rest_framework_json_api.pagination.JsonApiLimitOffsetPagination",
        "DEFAULT_RENDERER_CLASSES": ["rest_framework_json_api.renderers.JSONRenderer"],
        "PAGE_SIZE": 25,
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

# These read the settings as they are imported.
from django.db import connection, models  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework_json_api import serializers, views  # noqa: E402


class Person(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "blog"

    class JSONAPIMeta:
        resource_name = "people"


class Article(models.Model):
    author = models.ForeignKey(Person, models.CASCADE)

    class Meta:
        app_label = "blog"


class PersonSerializer(serializers.ModelSerializer):
    class Meta:
        model = Person
        fields = ["name"]


class ArticleSerializer(serializers.ModelSerializer):
    included_serializers = {"author": PersonSerializer}

    class Meta:
        model = Article
        fields = ["author"]


def listing(serializer):
    class View(views.ReadOnlyModelViewSet):
        queryset = serializer.Meta.model.objects.order_by("id")
        serializer_class = serializer
        filterset_fields = {"id": ["in"]}

    return View.as_view({"get": "list"})


with connection.schema_editor() as editor:
    editor.create_model(Person)
    editor.create_model(Article)
Person.objects.bulk_create(Person(id, f"person {id}") for id in range(1, 4))
Article.objects.bulk_create(Article(id, id % 3 + 1) for id in range(1, 8))

urlpatterns = [path("people/", listing(PersonSerializer)), path("articles/", listing(ArticleSerializer))]

execute_from_command_line()
