"""Keeps the developer's proxy, clusters, cloud accounts and firstfault settings away from tests."""

import os

FOREIGN = (
    *("FIRSTFAULT_", "DATABASE_URL", "REDIS_URL", "SLACK_", "CELERY_", "PG"),
    *("KUBE", "HELM_", "DOCKER_", "COMPOSE_"),
    *("AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "SERVICE_ACCOUNT", "AZURE_", "IDENTITY_", "MSI_"),
)


def isolate(home):
    for name in list(os.environ):
        if name.upper().startswith(FOREIGN) or name.upper().endswith("_PROXY"):
            del os.environ[name]
    os.environ |= {
        "HOME": home,  # ~/.kube, ~/.aws and their like
        "XDG_CONFIG_HOME": f"{home}/.config",
        "XDG_DATA_HOME": f"{home}/.local/share",
        "KUBECONFIG": f"{home}/no-kubeconfig",
        "FIRSTFAULT_HOME": home,
        "NO_PROXY": "*",  # also overrides a proxy in the system's own settings
    }


def clean(home):
    """All that a child process is given."""
    kept = {name: os.environ[name] for name in ("PATH", "TMPDIR", "PYTHONDONTWRITEBYTECODE") if name in os.environ}
    return kept | {"HOME": str(home), "KUBECONFIG": f"{home}/no-kubeconfig", "LANG": "C.UTF-8", "NO_PROXY": "*"}
