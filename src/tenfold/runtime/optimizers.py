"""Plugins' graph optimizers, and the options and vetoes that switch them and our passes."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, NamedTuple

from tenfold.base import errors, plugins, protos
from tenfold.compiler.passes.rewriting import VETOES
from tenfold.compiler.regions import PASSES
from tenfold.core.defaults import defaults
from tenfold.core.functions import Function
from tenfold.prims.tracing import tracing
from tenfold.runtime.contexts.context import current_context
from tenfold.runtime.graph_items import GraphItem
from tenfold.runtime.inlining import ASKED_OPTIMIZERS, OPTIMIZERS

ENTRY_POINTS = "tenfold.optimizers"
OPTIONAL_PASSES = {each.name for each in PASSES if not each.required}
OPTIONAL_PASSES |= {"winograd", "split-reductions", "row-groups", "riders", "teams"}
# TensorFlow's options that have no pass here.
_OTHER_OPTIONS = """
    auto_mixed_precision auto_mixed_precision_mkl auto_mixed_precision_onednn_bfloat16 auto_parallel
    common_subgraph_elimination constant_folding debug_stripper dependency_optimization
    disable_meta_optimizer disable_model_pruning function_optimization implementation_selector
    layout_optimizer memory_optimization min_graph_nodes pin_to_host_optimization
    scoped_allocator_optimization shape_optimization use_plugin_optimizers
"""
# What each name switches.
_PASSES: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(_OTHER_OPTIONS.split(), ()),
    **{name: (name,) for name in OPTIONAL_PASSES},
    "arithmetic_optimization": ("simplify", "absorb-sums", "strides-upstream"),
    "loop_optimization": ("loop-bounds", "hoist-products", "sink-products"),
    "remapping": ("fold-scales", "riders"),
}

OPTIONS: dict[str, Any] = {"disable_model_pruning": False, "disable_meta_optimizer": False}
_is_optimizing = ContextVar("is_optimizing", default=False)

Optimize = Callable[[Any, GraphItem], Any]


class Optimizer(NamedTuple):
    optimize: Optimize
    device_type: str
    passes: Mapping[str, bool | None]


def register_optimizer(
    name: str, *, device_type: str = "CPU", passes: Mapping[str, bool | None] | None = None
) -> Callable[[Optimize], Optimize]:
    """A decorator for `optimize(graph_def, item)`, which returns the GraphDef to run instead.

    It applies while there is a device of `device_type`. False in `passes` vetoes one of ours.
    """
    if unknown := (passes or {}).keys() - _PASSES.keys():
        raise ValueError(f"the graph optimizer {name!r} names no pass of ours: {sorted(unknown)}")

    def register(optimize: Optimize) -> Optimize:
        added = Optimizer(optimize, device_type, dict(passes or {}))
        if name in _PASSES or OPTIMIZERS.setdefault(name, added) is not added:
            raise errors.AlreadyExistsError.of(f"There already is an optimizer or a pass {name!r}")
        return optimize

    return register


def set_options(options: Mapping[str, Any]) -> None:
    """Switching on an optimizer that is only installed loads it. None forgets an option."""
    for name, value in options.items():
        if name in _PASSES or name in OPTIMIZERS:
            continue
        if name not in plugins.names(ENTRY_POINTS):
            # TensorFlow ignores a name that it does not know, and programs do pass some.
            warnings.warn(f"{name!r} is no optimizer option, pass or plugin", stacklevel=3)
        elif value:
            plugins.find(ENTRY_POINTS, name, OPTIMIZERS)
    OPTIONS.update(options)
    for name in [name for name, value in options.items() if value is None]:
        del OPTIONS[name]


def _active() -> dict[str, Optimizer]:
    if OPTIONS.get("disable_meta_optimizer") or not OPTIONS.get("use_plugin_optimizers", True):
        return {}
    return {
        name: optimizer
        for name, optimizer in list(OPTIMIZERS.items())
        if OPTIONS.get(name, True) and current_context().devices_of(optimizer.device_type)
    }


def _vetoed() -> Iterator[str]:
    if OPTIONS.get("disable_meta_optimizer"):
        yield from OPTIONAL_PASSES
    for switches in (OPTIONS, *(optimizer.passes for optimizer in _active().values())):
        for name, value in list(switches.items()):
            if value is not None and not value:
                yield from _PASSES.get(name, ())


VETOES.append(_vetoed)


def _apply(name: str, optimizer: Optimizer, function: Function) -> Function:
    item = GraphItem(function)
    try:
        with tracing(None), defaults.using("graph", None), defaults.using("recorders", ()):
            result = optimizer.optimize(item.graph_def(), item)
        if not hasattr(result, "node"):
            raise errors.InvalidArgumentError.of(f"it gave {result!r:.80}, not a GraphDef")
        # The optimizer may go on to change what it gave, or have it from TensorFlow's classes.
        return item.rebuilt(protos.GraphDef.FromString(result.SerializeToString()))
    except Exception as problem:
        is_status = isinstance(problem, errors.OpError)
        kind: Any = type(problem) if is_status else errors.InternalError
        reason = str(problem) if is_status else repr(problem)
        raise kind.of(
            f"The graph optimizer {name!r} failed on {function.name}: {reason}"
        ) from problem


def optimized(function: Function) -> Function:
    """The function after each optimizer in turn. Those that an optimizer runs are left alone."""
    if _is_optimizing.get():
        return function
    token = _is_optimizing.set(True)
    try:
        for name in filter(None, map(str.strip, os.environ.get(ASKED_OPTIMIZERS, "").split(","))):
            if OPTIONS.get(name, True) and plugins.find(ENTRY_POINTS, name, OPTIMIZERS) is None:
                raise errors.NotFoundError.of(
                    f"{ASKED_OPTIMIZERS} names {name!r}, which no installed package offers"
                )
        for name, optimizer in _active().items():
            function = _apply(name, optimizer, function)
        return function
    finally:
        _is_optimizing.reset(token)
