"""Checks that the environment holds credentials for a store, where obstore reads them itself.

Given none, or only part of a set, obstore asks the cloud's metadata address. So no store is opened without a complete
set. The last of each names that address, which is how an operator asks for the machine's own identity.
"""

import os

from ingest.documents.stores import Unavailable

_SETS = {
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


def require(store: str) -> None:
    sets = _SETS[store]
    if not any(all(os.environ.get(name) for name in names) for names in sets):
        raise Unavailable(
            f"There are no credentials for it. Set {' and '.join(sets[0])}, "
            f"or {sets[-1][0]} to use the machine's own identity."
        )
