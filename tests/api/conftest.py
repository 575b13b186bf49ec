import pytest
from django.core.cache import cache

from tests.access.helpers import recorded, token_client


@pytest.fixture
def api(db):
    """A client whose token reads everything."""
    cache.clear()  # token ids repeat between tests, and the cache counts their requests
    return token_client()


@pytest.fixture
def job(db):
    return recorded("pytorch-flyte-error-documents")
