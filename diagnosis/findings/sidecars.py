"""Makes the containers that outlive a trainer into native sidecars, which stop when it does."""

from diagnosis.facts import Container, PodFact
from diagnosis.findings.diagnosed_job import DiagnosedJob
from diagnosis.kinds.fix import Entry, Fix, nest, together
from diagnosis.pods import may_train, running_containers

# A mesh injects its proxy, so the manifest has no entry for it. These annotations make it a native sidecar.
_MESHES = {
    "istio-proxy": ("sidecar.istio.io/nativeSidecar",),
    "linkerd-proxy": (
        "config.beta.linkerd.io/proxy-enable-native-sidecar",
        "config.alpha.linkerd.io/proxy-enable-native-sidecar",  # its name in older versions
    ),
}


def make_native(job: DiagnosedJob, pod: PodFact) -> Fix | None:
    """None unless every container that keeps the pod Running can become a native sidecar."""
    fixes = [_make_native(job, pod, container) for container in running_containers(pod)]
    possible = [fix for fix in fixes if fix]
    if not fixes or len(possible) < len(fixes):
        return None
    return together(possible).noting("Native sidecars need Kubernetes 1.29 or later.")


def _make_native(job: DiagnosedJob, pod: PodFact, container: Container) -> Fix | None:
    kind, name = job.context.kind, container.name
    if name in _MESHES:
        return kind.template_fix(kind.roles, {"metadata": {"annotations": dict.fromkeys(_MESHES[name], "true")}})
    role = job.role_of(pod)
    injected = role is not None and role.container(name) is None
    if injected or may_train(container):
        return None
    roles = [each for each in kind.roles if each.container(name)] if role else []
    # The image is left out on purpose. Pasting this alone is then refused, and cannot start a sidecar without its
    # command and mounts.
    fields = nest(("spec", "initContainers", Entry(name)), {"restartPolicy": "Always"})
    return kind.template_fix(roles, fields).noting(
        f"First move the whole entry of {name} from containers to the end of initContainers.",
        "Its image, command, env and mounts go with it, though they are not shown.",
    )
