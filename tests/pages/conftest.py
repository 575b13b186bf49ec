import pytest
from django.contrib.auth.models import User

from dashboard.models import Grant


@pytest.fixture
def admin(client, db):
    client.force_login(User.objects.create_superuser("root"))
    return client


@pytest.fixture
def member(client, db):
    """Signs in someone who may see one namespace."""

    def sign_in(namespace, name="member", email=""):
        user = User.objects.create_user(name, email)
        Grant.objects.create(user=user, namespace=namespace)
        client.force_login(user)
        return client

    return sign_in
