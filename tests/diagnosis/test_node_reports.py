"""What each health agent's report is read as. The wording is the agents' own."""

import pytest

from diagnosis.assembly import assemble
from diagnosis.health import nodes
from diagnosis.health.reports import NodeReport, read
from diagnosis.logs.summary import Gpu
from diagnosis.objects.merging import differs, merge
from tests.diagnosis.scenes import START, Scene, stamp

UUID = "GPU-11111111-2222-3333-4444-555555555555"
KERNEL = "NVRM: Xid (PCI:0000:b9:00): {}, pid=<unknown>, name=<unknown>"
SURE, POSSIBLE = ("gpu_hardware", True), ("gpu_hardware", False)


def condition(name, status, reason="", message=""):
    return NodeReport("condition", name, status, reason, message)


def event(reason, message, type="Warning"):
    return NodeReport("event", reason, type, message=message)


@pytest.mark.parametrize(
    ("report", "expected", "xid"),
    [
        (condition("SysLogsXIDError", "True", "SysLogsXIDErrorIsNotHealthy", "ErrorCode:79 PCI:0000:17:00"), SURE, 79),
        (condition("SysLogsSXIDError", "True", "SysLogsSXIDErrorIsNotHealthy", "ErrorCode:13 NVSWITCH:0"), SURE, None),
        (condition("GpuThermalWatch", "True", "GpuThermalWatchIsNotHealthy"), POSSIBLE, None),
        (condition("AcceleratedHardwareReady", "False", "NvidiaXID119Error"), SURE, 119),
        (condition("AcceleratedHardwareReady", "False", "NvidiaXID109Error"), POSSIBLE, 109),
        (condition("AcceleratedHardwareReady", "False", "NeuronDMAError"), SURE, None),
        (condition("NetworkingReady", "False", "InterfaceNotUp"), ("network", False), None),
        (condition("XidCriticalError", "True", '{"63":true,"48":true}', "a-boot-id"), SURE, 48),
        (event("XIDError", "Caught XID error, XID=79"), SURE, 79),
        (condition("GPUMissing", "True", "GPUMissing"), SURE, None),
        (condition("XIDErrors", "True", "XIDErrorsIsPresent"), POSSIBLE, None),
        (condition("GPUXIDErrors", "True", "Found", "XID errors found: 13, 79"), SURE, 79),
        (condition("IBLinkFlapping", "True"), ("network", True), None),
        (condition("NvidiaErrorReboot", "True", "XidHardwareFailure", KERNEL.format(71)), SURE, 71),
        (condition("KernelDeadlock", "True", "DockerHung"), ("node_software", True), None),
        (condition("ReadonlyFilesystem", "True", "FilesystemIsReadOnly"), ("volume", True), None),
        (condition("NeuronHealth", "True", "NeuronHasError_DMA_ERROR"), SURE, None),
        (NodeReport("label", "metricsexporter.amd.com.gpu.0.state", "unhealthy"), SURE, None),
        (NodeReport("taint", "gpu.nvidia.com/xid", "48"), SURE, 48),
        # Agents that have no row of their own.
        (condition("AcmeGpuProblem", "True", "Detected"), POSSIBLE, None),
        (condition("AcmeGpuProblem", "True", "Detected", "Xid 79: see the kernel log"), SURE, 79),
        (condition("GpuBus", "True", "GpuBusHasIssues", "a GPU has fallen off the bus"), SURE, None),
        (condition("GpuEcc", "True", "GpuEccHasIssues", "correctable: 900, uncorrectable errors: 0"), POSSIBLE, None),
        (condition("GPUsHealthy", "False", "CheckFailed"), POSSIBLE, None),
        (condition("GPUHealth", "False", "GPUUnhealthy"), POSSIBLE, None),
        (condition("GPUUnhealthy", "True", "CheckFailed"), POSSIBLE, None),
        (condition("RdmaLink", "True", "RdmaLinkHasIssues"), ("network", False), None),
        (event("GpuXidFound", KERNEL.format(74)), SURE, 74),
        (NodeReport("taint", "nvidia.com/gpu-xid-error", "true"), POSSIBLE, None),
        (NodeReport("label", "acme.example/gpu-health", "failed"), POSSIBLE, None),
        (condition("GPUPresent", "False"), POSSIBLE, None),
        (condition("GpuCheck", "True", "GpuErrorIsPresent"), POSSIBLE, None),
        (condition("HardwareFailure", "True", "Detected", KERNEL.format(79)), SURE, 79),
        (condition("AcceleratedHardwareReady", "False", "DCGMError", "detected XID-79 on the instance"), SURE, 79),
    ],
    ids=lambda value: value.text[:50] if isinstance(value, NodeReport) else "",
)
def test_a_report_of_a_fault(report, expected, xid):
    fault = read(report, "node-1", START)
    assert ((fault.category, fault.sure), fault.xid) == (expected, xid)


@pytest.mark.parametrize(
    "report",
    [
        condition("SysLogsXIDError", "False", "SysLogsXIDErrorIsHealthy", "No Health Failures"),
        condition("GpuDcgmConnectivityFailure", "True", "GpuDcgmConnectivityFailureIsNotHealthy"),
        condition("DCGMError", "True"),
        condition("AcceleratedHardwareReady", "True", "NvidiaAcceleratedHardwareIsReady"),
        condition("AcceleratedHardwareReady", "False", "DCGMError"),
        condition("AcceleratedHardwareReady", "Unknown", "NodeStatusUnknown"),
        condition("XidCriticalError", "True", '{"63":true}'),
        condition("NvidiaErrorReboot", "True", "XidUserAppError"),
        condition("GPUClockThrottling", "True"),
        condition("UnhealthyNvidiaDevicePlugin", "True"),
        condition("NeuronHealth", "False", "NeuronHasNoError"),
        condition("GPUsHealthy", "True"),
        condition("GPUHealth", "True", "GPUIsHealthy"),
        condition("GPUUnhealthy", "False"),
        condition("MemoryPressure", "True"),
        condition("GPUPresent", "True"),
        condition("NvidiaDriverLoaded", "True"),
        condition("NoGPUErrors", "True"),
        condition("GpuDiagnostics", "True", "CheckSucceeded"),
        condition("GpuSharing", "True", "Enabled"),
        condition("HardwareFailure", "True", "FanStopped"),
        condition("GpuThermalWatch", "True", "GpuThermalWatchIsNotHealthy", "ErrorCode:DCGM_FR_CLOCK_THROTTLE_THERMAL"),
        condition("SysLogsSXIDError", "True", "SysLogsSXIDErrorIsNotHealthy", "SXid 12028, Non-fatal, Link 32 egress"),
        *(event("XIDError", f"Caught XID error, XID={code}") for code in (32, 69, 121, 199)),
        NodeReport("taint", "acme.example/gpu-not-ready", "true"),
        event("XIDError", "Caught XID error, XID=31"),
        event("AcceleratedHardwareReady", "NvidiaXID13Warning: detected XID-13 on the instance"),
        event("SysLogsXIDErrorIsNotHealthy", "ErrorCode:94 PCI:0000:17:00 Recommended Action=NONE;"),
        event("GpuXidError", "Node condition GpuXid is now: False, reason: GpuXidError"),
        NodeReport("taint", "nvidia.com/gpu", "present"),
        NodeReport("label", "nvidia.com/gpu-driver-upgrade-state", "upgrade-failed"),
        NodeReport("label", "nvidia.com/mig.config.state", "failed"),
        NodeReport("label", "autopilot.ibm.com/gpuhealth", "PASS"),
    ],
    ids=lambda report: f"{report.value} {report.text[:50]}",
)
def test_a_report_of_no_fault(report):
    assert read(report, "node-1", START) is None


def history(scene):
    scene.job().start()
    job = assemble(scene.facts)[0]
    (node,) = job.nodes
    return node, job.events


def spans(found):
    return [(round(each.start - START), each.end and round(each.end - START)) for each in found]


def test_a_fault_lasts_until_it_clears_or_its_node_goes():
    scene = Scene()
    node = scene.node("node-0")
    for status in ("True", "False", "True"):
        scene.wait(1000)
        node.condition("GPUMissing", status=status)
    assert spans(nodes.faults(*history(scene))) == [(1000, 2000), (3000, None)]
    node.gone()
    assert spans(nodes.faults(*history(scene)))[1] == (3000, 3100)


def test_a_second_fault_under_the_first_ones_transition_time_is_dated_by_its_arrival():
    scene = Scene()
    node = scene.node("node-0").condition("AcceleratedHardwareReady", "DCGMError", status="False")
    scene.wait(5000)
    node.manifest["status"]["conditions"][-1]["reason"] = "NvidiaXID79Error"
    node.status()
    assert spans(nodes.faults(*history(scene))) == [(5000, None)]


def reworded(node, **words):
    node.scene.wait(5000)
    node.manifest["status"]["conditions"][-1] |= words
    node.status()
    return [(each.xid, round(each.start - START)) for each in nodes.faults(*history(node.scene))]


def test_a_second_fault_may_show_only_in_the_message():
    first = "ErrorCode:48 GPU:1 Recommended Action=RESET;"
    node = Scene().node("node-0").condition("SysLogsXIDError", "SysLogsXIDErrorIsNotHealthy", first)
    assert reworded(node, message=f"{first}ErrorCode:79 GPU:5 Recommended Action=RESET;") == [(48, 0), (79, 5000)]


def test_an_old_xid_is_not_made_new_by_what_is_added_to_its_condition():
    node = Scene().node("node-0").condition("XidCriticalError", '{"79":true}', "a-boot-id")
    assert reworded(node, reason='{"63":true,"79":true}') == [(79, 0)]
    node = Scene().node("node-0").condition("AcceleratedHardwareReady", "NvidiaXID79Error", "XID-79", status="False")
    assert reworded(node, reason="DCGMError", message="XID-79; failed to connect") == [(79, 0)]


def test_each_gpu_in_one_message_has_its_own_fault():
    message = f"ErrorCode:13 GPU:1 Action=NONE;ErrorCode:79 GPU:5 PCI:0000:17:00 GPU_UUID:{UUID};ErrorCode:79 GPU:6;"
    scene = Scene()
    scene.node("node-0").condition("SysLogsXIDError", "SysLogsXIDErrorIsNotHealthy", message)
    assert [each.gpu for each in nodes.faults(*history(scene))] == [Gpu(5, UUID, "0000:17:00"), Gpu(6)]


def test_a_condition_that_is_removed_has_cleared():
    scene = Scene()
    node = scene.node("node-0").condition("XidCriticalError", '{"79":true}')
    scene.wait(1000)
    node.status(conditions=node.manifest["status"]["conditions"][:1])
    assert spans(nodes.faults(*history(scene))) == [(0, 1000)]


def test_a_condition_an_event_and_a_count_of_one_fault_are_one_and_a_later_one_is_another():
    scene = Scene()
    node = scene.node("node-0")
    node.status(capacity={"nvidia.com/gpu": "8"}, allocatable={"nvidia.com/gpu": "7"})
    scene.wait(30)
    node.event("XIDError", "Caught XID error, XID=48").condition("XidCriticalError", '{"48":true}')
    scene.wait(1000)
    node.event("XIDError", "Caught XID error, XID=79")
    found = nodes.faults(*history(scene))
    assert [(each.xid, each.sure) for each in found] == [(48, True), (79, True)]
    assert spans(found) == [(0, None), (1030, 1030)]


def test_a_lesser_report_does_not_keep_a_sure_fault_open():
    scene = Scene()
    node = scene.node("node-0").condition("GPUMissing").condition("GpuThermalWatch")
    scene.wait(1000)
    node.condition("GPUMissing", status="False")
    assert spans(nodes.faults(*history(scene))) == [(0, 1000)]


def test_a_device_plugin_that_restarts_is_no_fault():
    scene = Scene()
    scene.node("node-0").status(capacity={"nvidia.com/gpu": "8"}, allocatable={"nvidia.com/gpu": "0"})
    assert nodes.faults(*history(scene)) == []


def test_the_stages_of_a_repair_are_one_span():
    scene = Scene()
    node = scene.node("node-0")
    for stage in ("quarantined", "draining", "remediating", "remediation-succeeded"):
        scene.wait(100)
        node.manifest["metadata"]["labels"]["dgxc.nvidia.com/nvsentinel-state"] = stage
        node.status()
    (repair,) = nodes.repairs(history(scene)[0])
    assert (repair.source, repair.stage, spans([repair])) == ("NVSentinel", "remediating", [(100, 400)])


def test_a_heartbeat_or_a_change_of_free_memory_is_no_news():
    scene = Scene()
    node = scene.node("node-0").status(capacity={"nvidia.com/gpu": "8"}, allocatable={"memory": "1Gi"})
    before = merge(scene.facts[-2], scene.facts[-1])
    node.manifest["status"]["conditions"][0]["lastHeartbeatTime"] = stamp(START + 60)
    node.status(allocatable={"memory": "2Gi"})
    assert not differs(before, merge(before, scene.facts[-1]))
