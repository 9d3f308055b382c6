"""`tf.config`: which devices there are, and how they are used."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from tenfold.base.device_names import PLUGGED, DeviceSpec, local
from tenfold.runtime import eager
from tenfold.runtime.contexts.context import Policy, current_context, device_scope
from tenfold.runtime.devices import PLACEMENT, processor
from tenfold.runtime.routine import Routine


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDeviceConfiguration(NamedTuple):
    memory_limit: float | None = None
    experimental_priority: int | None = None
    experimental_device_ordinal: int | None = None


_GPU_BFLOAT16, _CPU_BFLOAT16 = _OPTIONS = (
    "auto_mixed_precision",
    "auto_mixed_precision_onednn_bfloat16",
)
_switches = dict.fromkeys(["jit", "tensor_float_32", *_OPTIONS], False)


def device(device_name: Any) -> Any:
    """A context in which ops run on this device, such as `/GPU:0` or `/CPU:0`."""
    if isinstance(device_name, str):
        return device_scope(DeviceSpec.from_string(device_name))
    if isinstance(device_name, DeviceSpec | None):
        return device_scope(device_name)
    if isinstance(device_name, LogicalDevice):
        return device(device_name.name)
    if hasattr(device_name, "registered"):
        return device(device_name.registered().name)
    raise ValueError(f"a device is named by a string such as '/GPU:0', not {device_name!r}")


def _plugged(device_type: str | None) -> list[DeviceSpec]:
    if device_type in ("CPU", "GPU") and device_type not in PLUGGED:
        return []
    from tenfold.runtime.contexts.plugged import listed

    return listed(current_context(), device_type)


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    kinds = ["CPU"] if device_type == "CPU" or PLACEMENT.card is None else ["CPU", "GPU"]
    found = [local(kind) for kind in kinds if device_type in (None, kind)] + _plugged(device_type)
    return [
        PhysicalDevice(f"/physical_device:{x.device_type}:{x.device_index}", str(x.device_type))
        for x in found
    ]


def get_visible_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    kind = "CPU" if device_type is None and not PLACEMENT.gpu_visible else device_type
    return list_physical_devices(kind) if kind != "GPU" or PLACEMENT.gpu_visible else []


def set_visible_devices(
    devices: PhysicalDevice | Sequence[PhysicalDevice], device_type: str | None = None
) -> None:
    """Hides the GPU, or shows it again. The CPU is always visible."""
    listed = [devices] if isinstance(devices, PhysicalDevice) else list(devices)
    for each in listed:
        _physical(each)
    if device_type in (None, "GPU"):
        PLACEMENT.change(gpu_visible=any(each.device_type == "GPU" for each in listed))


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return [
        LogicalDevice(f"/device:{each.device_type}:{each.device_index}", str(each.device_type))
        for each in current_context().list_devices() + _plugged(device_type)
        if device_type in (None, each.device_type)
    ]


def get_logical_device_configuration(
    device: PhysicalDevice,
) -> list[LogicalDeviceConfiguration] | None:
    if _physical(device) != "CPU" or "cpu_devices" not in vars(context := current_context()):
        return None
    return [LogicalDeviceConfiguration()] * context.cpu_devices


def set_logical_device_configuration(
    device: PhysicalDevice, logical_devices: Sequence[LogicalDeviceConfiguration]
) -> None:
    """Splits the CPU into devices, which share its memory and its threads."""
    if _physical(device) != "CPU":
        raise NotImplementedError("Tenfold cannot split a GPU, or limit its memory")
    if any(each != LogicalDeviceConfiguration() for each in logical_devices):
        raise ValueError("A logical CPU has no memory limit, priority or device ordinal")
    current_context().configure(cpu_devices=len(logical_devices))


def get_soft_device_placement() -> bool:
    return current_context().soft_placement


def set_soft_device_placement(enabled: bool) -> None:
    """Whether an op that asks for a missing device runs on another, or fails."""
    current_context().configure(soft_placement=enabled)


def get_device_policy() -> str:
    return current_context().thread_policy.name.lower()


def set_device_policy(device_policy: str | None) -> None:
    """What this thread does with an input on another device: "silent" and "warn" copy it.

    "explicit" refuses it, and "silent_for_int32" copies only int32.
    """
    policies = {None: Policy.SILENT} | {policy.name.lower(): policy for policy in Policy}
    if device_policy not in policies:
        raise ValueError(f"Invalid device policy {device_policy!r}: use one of {list(policies)}")
    current_context().thread_policy = policies[device_policy]


def get_synchronous_execution() -> bool:
    return not current_context().executor.is_async


def set_synchronous_execution(enable: bool | None) -> None:
    """With False, this thread's ops return before they have run."""
    from tenfold.runtime.contexts.executors import USUAL_IN_FLIGHT, Executor

    context, asynchronous = current_context(), enable is not None and not enable
    if context.executor.is_async != asynchronous:
        context.executor.wait()
        context.executor = Executor(asynchronous, USUAL_IN_FLIGHT)


def set_intra_op_parallelism_threads(num_threads: int) -> None:
    """The size of the pool that compiled code uses. With 0, it is what the process may use."""
    current_context().configure(intra_op_threads=num_threads)


def set_inter_op_parallelism_threads(num_threads: int) -> None:
    """A limit that always holds, since the ops of a function run in order."""
    current_context().configure(inter_op_threads=num_threads)


threading = SimpleNamespace(
    get_inter_op_parallelism_threads=lambda: current_context().inter_op_threads,
    get_intra_op_parallelism_threads=lambda: current_context().intra_op_threads,
    set_inter_op_parallelism_threads=set_inter_op_parallelism_threads,
    set_intra_op_parallelism_threads=set_intra_op_parallelism_threads,
)


def _card(name: str) -> Any:
    spec = DeviceSpec.from_string(name)
    if spec.device_type != "GPU" or spec.device_index or PLACEMENT.gpu is None:
        raise ValueError(f"Allocator stats are not available for the device {name!r}")
    return PLACEMENT.card


def get_memory_info(device: str) -> dict[str, int]:
    """The bytes that tensors, weights and arenas take on the GPU, now and at most."""
    card = _card(device)
    return {"current": card.used_bytes(), "peak": card.peak_bytes}


def get_memory_usage(device: str) -> int:
    return get_memory_info(device)["current"]


def reset_memory_stats(device: str) -> None:
    card = _card(device)
    card.peak_bytes = card.used_bytes()


def get_device_details(device: PhysicalDevice) -> dict[str, Any]:
    return PLACEMENT.card.details() if _physical(device) == "GPU" and PLACEMENT.card else {}


def _physical(device: PhysicalDevice) -> str:
    """The device's type, if there is such a device."""
    if device not in list_physical_devices(getattr(device, "device_type", "CPU")):
        raise ValueError(f"Unrecognized device: {device!r}")
    return device.device_type


def get_memory_growth(device: PhysicalDevice) -> bool:
    return _physical(device) != "CPU"


def set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """GPU memory is always taken as it is needed, so there is nothing to set."""
    if _physical(device) == "CPU":
        raise ValueError("Cannot set memory growth on non-GPU devices")


def _switch(**changes: bool) -> None:
    _switches.update(changes)
    fallback = "tensorfloat32" if _switches["tensor_float_32"] else "float32"
    PLACEMENT.change(precision="bfloat16" if _switches[_GPU_BFLOAT16] else fallback)
    PLACEMENT.change(cpu=processor(_switches[_CPU_BFLOAT16], PLACEMENT.cpu.threads))


def enable_op_determinism() -> None:
    """Makes like calls give the same bits: each is compiled, where the first were interpreted."""
    Routine.is_deterministic = True
    eager.forget()


def enable_tensor_float_32_execution(enabled: bool) -> None:
    """Lets the GPU round the operands of float32 products to 10 bits. It is off by default."""
    _switch(tensor_float_32=bool(enabled))


def tensor_float_32_execution_enabled() -> bool:
    return _switches["tensor_float_32"]


def set_experimental_options(options: dict[str, Any]) -> None:
    """`auto_mixed_precision` lets the GPU round the operands of float32 products to bfloat16.

    `auto_mixed_precision_onednn_bfloat16` does the same for processors that have AVX-512 BF16.
    Other names switch passes and plugins' optimizers, for functions that have not run yet.
    """
    from tenfold.runtime.optimizers import set_options

    set_options(options)
    if changes := {name: bool(options[name]) for name in _OPTIONS if name in options}:
        _switch(**changes)


def get_experimental_options() -> dict[str, Any]:
    from tenfold.runtime.optimizers import OPTIONS

    return dict(OPTIONS)


def set_jit(enabled: bool | str) -> None:
    """Only `get_jit` shows it: whatever runs often is compiled anyway."""
    _switches["jit"] = enabled in (True, "autoclustering")


def get_jit() -> str:
    return "autoclustering" if _switches["jit"] else ""


optimizer = SimpleNamespace(
    get_jit=get_jit,
    set_jit=set_jit,
    get_experimental_options=get_experimental_options,
    set_experimental_options=set_experimental_options,
)
experimental = SimpleNamespace(
    VirtualDeviceConfiguration=LogicalDeviceConfiguration,
    get_device_policy=get_device_policy,
    get_synchronous_execution=get_synchronous_execution,
    get_virtual_device_configuration=get_logical_device_configuration,
    set_device_policy=set_device_policy,
    set_synchronous_execution=set_synchronous_execution,
    set_virtual_device_configuration=set_logical_device_configuration,
    enable_op_determinism=enable_op_determinism,
    enable_tensor_float_32_execution=enable_tensor_float_32_execution,
    get_device_details=get_device_details,
    get_memory_growth=get_memory_growth,
    get_memory_info=get_memory_info,
    get_memory_usage=get_memory_usage,
    get_visible_devices=get_visible_devices,
    list_logical_devices=list_logical_devices,
    list_physical_devices=list_physical_devices,
    reset_memory_stats=reset_memory_stats,
    set_memory_growth=set_memory_growth,
    set_visible_devices=set_visible_devices,
    tensor_float_32_execution_enabled=tensor_float_32_execution_enabled,
)


def run_functions_eagerly(run_eagerly: bool) -> None:
    """Chooses whether every `tf.function` runs as plain Python, which helps in debugging."""
    from tenfold.frontend.function import Function

    Function.run_eagerly(bool(run_eagerly))


def functions_run_eagerly() -> bool:
    """What `run_functions_eagerly` last chose."""
    from tenfold.frontend.function import Function

    return Function.runs_eagerly


experimental_run_functions_eagerly = run_functions_eagerly
experimental_functions_run_eagerly = functions_run_eagerly
