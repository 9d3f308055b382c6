"""The graph optimizer of `TF_InitGraph`."""

from __future__ import annotations

from functools import cache
from typing import Any

from tenfold.base import protos
from tenfold.capi.buffers import buffer_of, contents, delete_buffer, new_buffer
from tenfold.capi.handles import borrowed
from tenfold.capi.native import Pointer, ffi, lib, read_text
from tenfold.capi.plugins import tables
from tenfold.capi.status import call
from tenfold.runtime.graph_items import GraphItem
from tenfold.runtime.optimizers import register_optimizer


def initialize(entry: Pointer) -> None:
    """It is named for its type of device, of which each can have one."""
    configs, optimizer = tables.new_table("TP_OptimizerConfigs"), tables.new_table("TP_Optimizer")
    params = tables.new_params(
        "TP_OptimizerRegistrationParams", optimizer_configs=configs, optimizer=optimizer
    )
    call(ffi.cast("void (*)(TP_OptimizerRegistrationParams*, uintptr_t)", entry), params)
    tables.check(params, "device_type")
    tables.check(optimizer, "optimize_func")
    tables.check(configs)
    flags = [name for name, _ in ffi.typeof(configs).item.fields[2:]]
    vetoes = {name: False for name in flags if getattr(configs, name) == lib.TF_TriState_Off}
    kind = read_text(params.device_type)

    @cache
    def state() -> Pointer:
        return optimizer.create_func() if optimizer.create_func else ffi.NULL

    @register_optimizer(f"native-{kind}", device_type=kind, passes=vetoes)
    def optimize(graph_def: Any, item: GraphItem) -> Any:
        given, result = buffer_of(graph_def), new_buffer()
        try:
            with borrowed(item) as handle:
                call(optimizer.optimize_func, state(), given, handle, result)
            return protos.parse(contents(result), protos.GraphDef, source="its result")
        finally:
            delete_buffer(result)
            delete_buffer(given)
