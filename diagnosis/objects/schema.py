"""The fields of Kubernetes objects that we read.

Decoding drops all others, except in a controller's spec and status.
"""

from typing import Any

from msgspec import Struct, field


class Part(Struct, rename="camel", omit_defaults=True):
    pass


class Reference(Part):
    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False


class Metadata(Part):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int = 0
    labels: dict[str, str] = {}
    annotations: dict[str, str] = {}
    owner_references: list[Reference] = []


class Object(Part):
    kind: str = ""
    api_version: str = ""
    metadata: Metadata = field(default_factory=Metadata)


class Condition(Part):
    type: str = ""
    status: str | bool = ""
    reason: str = ""
    message: str = ""
    last_transition_time: str | None = None


class Variable(Part):
    name: str
    value: str | int = ""


class Resources(Part):
    limits: dict[str, str | int | float] = {}
    requests: dict[str, str | int | float] = {}
    claims: list[Reference] = []


class ExitCodes(Part):
    operator: str = ""
    values: list[int] = []


class RestartRule(Part):
    action: str = ""
    exit_codes: ExitCodes = field(default_factory=ExitCodes)


class Container(Part):
    name: str = ""
    image: str = ""
    command: list[str] = []
    args: list[str] = []
    env: list[Variable] = []
    resources: Resources = field(default_factory=Resources)
    restart_policy: str = ""
    restart_policy_rules: list[RestartRule] = []


class PodSpec(Part):
    containers: list[Container] = []
    init_containers: list[Container] = []
    node_name: str = ""
    hostname: str = ""
    restart_policy: str = ""
    priority_class_name: str = ""
    scheduler_name: str = ""
    active_deadline_seconds: int | None = None


class StateDetail(Part):
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: str | None = None
    finished_at: str | None = None
    container_id: str = field(default="", name="containerID")


class ContainerState(Part):
    waiting: StateDetail | None = None
    running: StateDetail | None = None
    terminated: StateDetail | None = None


class ResourceHealth(Part):
    resource_id: str = field(default="", name="resourceID")
    health: str = ""
    message: str = ""


class ResourceStatus(Part):
    name: str = ""
    resources: list[ResourceHealth] = []


class ContainerStatus(Part):
    name: str = ""
    restart_count: int = 0
    container_id: str = field(default="", name="containerID")
    state: ContainerState = field(default_factory=ContainerState)
    last_state: ContainerState = field(default_factory=ContainerState)
    allocated_resources_status: list[ResourceStatus] = []


class PodStatus(Part):
    phase: str = ""
    reason: str = ""
    message: str = ""
    pod_ip: str = field(default="", name="podIP")
    conditions: list[Condition] = []
    container_statuses: list[ContainerStatus] = []
    init_container_statuses: list[ContainerStatus] = []


class Pod(Object):
    spec: PodSpec = field(default_factory=PodSpec)
    status: PodStatus = field(default_factory=PodStatus)


class Taint(Part):
    key: str
    effect: str = ""
    value: str | int | bool = ""
    time_added: str | None = None


class NodeSpec(Part):
    unschedulable: bool = False
    taints: list[Taint] = []


class NodeStatus(Part):
    conditions: list[Condition] = []
    capacity: dict[str, str | int | float] = {}
    allocatable: dict[str, str | int | float] = {}


class Node(Object):
    spec: NodeSpec = field(default_factory=NodeSpec)
    status: NodeStatus = field(default_factory=NodeStatus)


class Attribute(Part):
    string: str = ""


class DeviceAttributes(Part):
    uuid: Attribute | None = None


class Device(Part):
    name: str = ""
    attributes: DeviceAttributes = field(default_factory=DeviceAttributes)
    taints: list[Taint] = []


class SliceSpec(Part):
    driver: str = ""
    node_name: str = ""
    devices: list[Device] = []


class ResourceSlice(Object):
    spec: SliceSpec = field(default_factory=SliceSpec)


class Source(Part):
    component: str = ""


class Series(Part):
    count: int = 1
    last_observed_time: str | None = None


class Event(Object):
    """Has the field names of both core/v1 and events.k8s.io."""

    involved_object: Reference | None = None
    regarding: Reference | None = None
    related: Reference | None = None
    type: str = ""
    reason: str = ""
    message: str = ""
    note: str = ""
    source: Source = field(default_factory=Source)
    reporting_component: str = ""
    reporting_controller: str = ""
    first_timestamp: str | None = None
    last_timestamp: str | None = None
    event_time: str | None = None
    count: int = 1
    series: Series | None = None


class Controller(Object):
    spec: dict[str, Any] = {}
    status: dict[str, Any] = {}
