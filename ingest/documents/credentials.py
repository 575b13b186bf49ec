"""Finds a store's credentials in the environment.

Without a complete set of credentials, obstore would call the cloud's metadata service, so we then open no store.
Each store's last set names that service's address: an operator sets it to use the machine's own identity.
"""

import os

from ingest.documents.stores import Unavailable

_SETS: dict[str, list[tuple[str, ...]]] = {
    "s3": [
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"),
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
        ("AWS_METADATA_ENDPOINT",),
    ],
    "gs": [
        ("GOOGLE_APPLICATION_CREDENTIALS",),
        ("GOOGLE_SERVICE_ACCOUNT_KEY",),
        ("GCE_METADATA_HOST",),
    ],
    "abfs": [
        ("AZURE_STORAGE_ACCOUNT_KEY",),
        ("AZURE_STORAGE_SAS_KEY",),
        ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_CLIENT_SECRET"),
        ("AZURE_CLIENT_ID", "AZURE_TENANT_ID", "AZURE_FEDERATED_TOKEN_FILE"),
        ("AZURE_MSI_ENDPOINT",),
    ],
}
_ENDPOINTS: dict[str, tuple[str, ...]] = {
    "s3": ("AWS_ENDPOINT_URL",),
    "gs": (),
    "abfs": ("AZURE_STORAGE_ENDPOINT",),
}


def config(store: str) -> dict[str, str]:
    """The options for obstore. It reads the variables itself too, but would silently ignore one that it dropped."""
    sets = _SETS[store]
    chosen = next((names for names in sets if all(map(os.environ.get, names))), None)
    if chosen is None:
        raise Unavailable(
            f"There are no credentials for it. Set {' and '.join(sets[0])}, "
            f"or {sets[-1][0]} to use the machine's own identity."
        )
    names = {*chosen, *_ENDPOINTS[store]} - {"GCE_METADATA_HOST"}  # which obstore takes from the environment alone
    return {name.lower(): os.environ[name] for name in names if os.environ.get(name)}
