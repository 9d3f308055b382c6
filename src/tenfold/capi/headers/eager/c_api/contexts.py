"""Contexts, with their settings and functions. `TFE_ContextOptions` is a dictionary of settings."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from tenfold.base import errors, protos
from tenfold.base.device_names import DeviceSpec
from tenfold.capi.buffers import fill, parse
from tenfold.capi.handles import Handle, own, release
from tenfold.capi.headers.eager.c_api import drafts, header
from tenfold.capi.native import Pointer
from tenfold.runtime.contexts.context import Context, Policy
from tenfold.runtime.contexts.plugged import every_device

Settings = dict[str, Any]


class CContext(Context):
    """It knows its handle, since callbacks are given the one that the program has."""

    handle: Handle


header.deleter("void TFE_DeleteContextOptions(TFE_ContextOptions* options)")


@header("TFE_ContextOptions* TFE_NewContextOptions(void)")
def new_options() -> Settings:
    return {"soft_placement": False}


@header("""void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* data,
    size_t size, TF_Status* status)""")
def set_config(options: Settings, data: bytes) -> None:
    config = parse(data, protos.ConfigProto)
    options.update(
        cpu_devices=config.device_count.get("CPU", 1),
        soft_placement=config.allow_soft_placement,
        log_placement=config.log_device_placement,
        intra_op_threads=max(config.intra_op_parallelism_threads, 0),
    )


@header("void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char enabled)")
def set_async(options: Settings, enabled: bool) -> None:
    options["asynchronous"] = enabled


@header("""void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
    TFE_ContextDevicePlacementPolicy policy)""")
def set_policy(options: Settings, policy: int) -> None:
    options["policy"] = Policy(policy)


@header("TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status)")
def new_context(options: Settings) -> Handle:
    context = CContext(**options)
    context.handle = own(context)
    return context.handle


@header("void TFE_DeleteContext(TFE_Context* context)")
def delete_context(context: CContext | None) -> None:
    if context is not None:
        # Queued ops may need its devices. Nobody is left to hear of their failure.
        with suppress(errors.OpError):
            context.wait()
        context.close()
        release(context.handle)
        drafts.forget()


@header("TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status)")
def list_devices(context: Context) -> list[DeviceSpec]:
    return every_device(context)


@header("void TFE_ContextClearCaches(TFE_Context* context)")
def clear_caches(context: Context) -> None:
    context.kernels.clear()
    context.resources.restart_streams()


@header("""void TFE_ContextSetThreadLocalDevicePlacementPolicy(TFE_Context* context,
    TFE_ContextDevicePlacementPolicy policy)""")
def set_thread_policy(context: Context, policy: int) -> None:
    context.thread_policy = Policy(policy)


@header("TFE_ContextDevicePlacementPolicy TFE_ContextGetDevicePlacementPolicy(TFE_Context* owner)")
def thread_policy(owner: Context) -> int:
    return owner.thread_policy


@header("void TFE_ContextAddFunction(TFE_Context* context, TF_Function* function, TF_Status*)")
def add_function(context: Context, function: Any) -> None:
    context.functions.add(function)


@header("""void TFE_ContextAddFunctionDef(TFE_Context* context, const char* data, size_t size,
    TF_Status* status)""")
def add_function_def(context: Context, data: bytes) -> None:
    context.functions.add(parse(data, protos.FunctionDef))


@header("void TFE_ContextRemoveFunction(TFE_Context* context, const char* name, TF_Status* status)")
def remove_function(context: Context, name: str) -> None:
    context.functions.remove(name)


@header("unsigned char TFE_ContextHasFunction(TFE_Context* context, const char* name)")
def has_function(context: Context, name: str) -> bool:
    return name in context.functions


@header("void TFE_ContextEnableRunMetadata(TFE_Context* context)")
def enable_run_metadata(context: Context) -> None:
    context.configure(collects_run_metadata=True)


@header("void TFE_ContextDisableRunMetadata(TFE_Context* context)")
def disable_run_metadata(context: Context) -> None:
    context.configure(collects_run_metadata=False)


@header("void TFE_ContextExportRunMetadata(TFE_Context* context, TF_Buffer* result, TF_Status*)")
def export_run_metadata(context: Context, result: Pointer) -> None:
    graphs = [each.graph.as_graph_def() for each in context.export_run_metadata() if each.graph]
    called = [{"pre_optimization_graph": graph} for graph in graphs]
    fill(result, protos.RunMetadata(function_graphs=called))


@header("void TFE_ContextStartStep(TFE_Context* context)")
def start_step(context: Context) -> None:
    context.start_step()


@header("void TFE_ContextEndStep(TFE_Context* context)")
def end_step(context: Context) -> None:
    context.end_step()
