"""Finds the cluster and our credentials as kubectl would, or as a pod does."""

# mypy: allow-untyped-calls

import logging
import os
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, kube_config, load_incluster_config

from diagnosis.masking import mask
from ingest.cluster import impersonation
from ingest.cluster.errors import ClusterError

IN_CLUSTER = "in-cluster"
PLUGIN_PAUSE = timedelta(seconds=10)  # the least time between two runs of a plugin, even if each token looks expired
_FAR_OFF = datetime(9000, 1, 1, tzinfo=UTC)  # a plugin may write "never" as the largest date, which would overflow
_current: dict[str, str] = {}


class _Configuration(Configuration):
    impersonation: Sequence[tuple[str, str]] = ()  # headers for every request


class _Loader(kube_config.KubeConfigLoader):
    _user: Any
    _cluster: Any
    expiry: datetime

    def load_and_set(self, client_configuration: Any) -> None:
        client_configuration.impersonation = impersonation.headers(self._user.value if self._user else {})
        super().load_and_set(client_configuration)
        if proxy := self._cluster.safe_get("proxy-url"):  # as with kubectl, NO_PROXY does not override it
            client_configuration.proxy, client_configuration.no_proxy = proxy, ""

    def _load_auth_provider_token(self) -> bool:
        """The library goes on without credentials if it does not know the provider."""
        provider = self._user.safe_get("auth-provider")
        if not provider or super()._load_auth_provider_token():
            return bool(provider)
        if any(name in self._user for name in ("token", "tokenFile", "exec")):
            return False
        raise ClusterError(
            f"The kubeconfig's auth-provider {provider.get('name')} gives no token: sign in again with kubectl, "
            "or use an exec plugin such as kubelogin."
        )

    def _load_from_exec_plugin(self) -> bool:
        """The library logs a plugin's failure and goes on without credentials, which then looks like missing RBAC."""
        if "exec" not in self._user:
            return False
        errors = []

        def keep(record: logging.LogRecord) -> bool:
            if record.module == "kube_config":
                errors.append(record.getMessage())
            return record.module != "kube_config"

        earlier = getattr(self, "expiry", None)
        logging.root.addFilter(keep)
        try:
            if super()._load_from_exec_plugin():
                self._keep_until_expired(earlier)
                return True
        finally:
            logging.root.removeFilter(keep)
        command, why = self._user["exec"].safe_get("command"), " ".join(mask(" ".join(errors)).split())[:300]
        raise ClusterError(f"The credential plugin {command} failed ({why}): install it, or sign in again.")

    def _keep_until_expired(self, earlier: datetime | None) -> None:
        """Cancels the library's five-minute early renewal. A plugin that caches would be run for every request."""
        if getattr(self, "expiry", None) is earlier:  # no expiry was given, so use the token until it is refused
            vars(self).pop("expiry", None)
        else:
            due = min(max(self.expiry, datetime.now(UTC) + PLUGIN_PAUSE), _FAR_OFF)
            self.expiry = due + kube_config.EXPIRY_SKEW_PREVENTION_DELAY


def exist() -> bool:
    """Whether there is a kubeconfig or an in-cluster service account."""
    return _on_disk(_paths("")) or _in_a_pod()


def context_name(kubeconfig: str, context: str) -> str:
    """The current context is read once: `kubectl config use-context` must not swap the cluster under a watch."""
    paths = _paths(kubeconfig)
    if not context and paths not in _current:
        loader = _loader(kubeconfig, "")
        if loader is None:
            return IN_CLUSTER
        _current[paths] = str(loader.current_context["name"])
    return context or _current[paths]


def load(kubeconfig: str, context: str) -> Any:
    """Returns the `kubernetes` client's Configuration, with `impersonation` added."""
    if _on_disk(_paths(kubeconfig)):
        context = context_name(kubeconfig, context)
    configuration, loader = _Configuration(), _loader(kubeconfig, context)
    try:
        if loader:
            loader.load_and_set(configuration)
        else:
            load_incluster_config(configuration)
    except ClusterError:
        raise
    except Exception as error:  # the library raises many kinds of exception
        if loader:
            raise _unusable(_paths(kubeconfig), error) from None
        raise ClusterError(f"This pod has no usable service account ({error}): mount its token.") from None
    if loader and not hasattr(loader, "host"):
        raise _unusable(_paths(kubeconfig), ConfigException("its cluster has no server"))
    return configuration


def _loader(kubeconfig: str, context: str) -> _Loader | None:
    paths = _paths(kubeconfig)
    if not _on_disk(paths):
        if _in_a_pod() and not (kubeconfig or context):
            return None
        raise ClusterError(f"There is no kubeconfig at {paths}: pass --kubeconfig or set KUBECONFIG.")
    try:
        files = kube_config.KubeConfigMerger(paths)
        names = [str(entry["name"]) for entry in files.config.value["contexts"]]
        # As with kubectl the first file decides, where the library would let the last.
        current = (file.get("current-context") for file in files.config_files.values())
        context = context or next(filter(None, current), "")
        if context in names:
            return _Loader(files.config, context, config_base_path=None, config_persister=files.save_changes)
    except Exception as error:
        raise _unusable(paths, error) from None
    lacking = f"context {context!r}" if context else "current context"
    remedy = f"pass --context with one of {', '.join(names[:10])}" if names else "add a cluster to it"
    raise ClusterError(f"The kubeconfig {paths} has no {lacking}: {remedy}.")


def _unusable(paths: str, error: Exception) -> ClusterError:
    # Parsers quote the text around a mistake, which here may be a key.
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        why = f"line {error.problem_mark.line + 1} is not YAML"
    elif isinstance(error, ConfigException | OSError):
        why = str(error).partition(" in ")[0].partition("{")[0].strip().rstrip(".")
    else:
        why = "it is not laid out as one"
    return ClusterError(f"The kubeconfig {paths} cannot be used ({why}): check it with `kubectl config view`.")


def _paths(kubeconfig: str) -> str:
    return kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"


def _on_disk(paths: str) -> bool:
    return any(os.access(Path(path).expanduser(), os.F_OK) for path in paths.split(os.pathsep) if path)


def _in_a_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))
