"""Finds the cluster and our credentials as kubectl would, or as a pod does."""

# mypy: allow-untyped-calls

import logging
import os
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, kube_config, load_incluster_config

from diagnosis.masking import mask
from ingest.cluster.errors import ClusterError

IN_CLUSTER = "in-cluster"
_current: dict[str, str] = {}


class _Loader(kube_config.KubeConfigLoader):
    _user: Any

    def _load_from_exec_plugin(self) -> bool:
        """The library logs a plugin's failure and goes on without credentials, which then looks like missing RBAC."""
        if "exec" not in self._user:
            return False
        complaints = []

        def keep(record: logging.LogRecord) -> bool:
            if record.module == "kube_config":
                complaints.append(record.getMessage())
            return record.module != "kube_config"

        logging.root.addFilter(keep)
        try:
            if super()._load_from_exec_plugin():
                return True
        finally:
            logging.root.removeFilter(keep)
        command, why = self._user["exec"].safe_get("command"), " ".join(mask(" ".join(complaints)).split())[:300]
        raise ClusterError(f"The credential plugin {command} failed ({why}): install it, or sign in again.")


def exist() -> bool:
    """Whether anything says where a cluster is."""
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
    """Returns the `kubernetes` client's Configuration."""
    if _on_disk(_paths(kubeconfig)):
        context = context_name(kubeconfig, context)
    configuration, loader = Configuration(), _loader(kubeconfig, context)
    try:
        if loader:
            loader.load_and_set(configuration)
        else:
            load_incluster_config(configuration)
    except ClusterError:
        raise
    except Exception as error:  # the library lets anything through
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
