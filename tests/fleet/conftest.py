import pytest

from tests.access.helpers import person, signed_in


@pytest.fixture
def admin(db):
    return signed_in(person("root", is_superuser=True))


@pytest.fixture
def rows(admin):
    def get(route, client=admin, **query):
        response = client.get(f"/api/v1/{route}/", query)
        assert response.status_code == 200, response.text
        return response.json()["results"]

    return get
