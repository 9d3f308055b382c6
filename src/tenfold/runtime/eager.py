"""Eager execution: each op is a function of one node, run by the driver.

Once the driver has traced an op for some shapes, later calls go straight to what it made.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray

from tenfold.compiler import native
from tenfold.core import calling, indexing, operators  # noqa: F401  (tensors get their operators)
from tenfold.core.defaults import SCOPE
from tenfold.core.dispatch import Kernel, install_executor
from tenfold.core.functions import Function
from tenfold.core.graph import Graph
from tenfold.core.registry import Op
from tenfold.core.resources import ANONYMOUS, Resources
from tenfold.prims.contraction import convolved, correlated, multiplications
from tenfold.prims.elementwise import erf, erfc
from tenfold.prims.interpreter import QUIET, Interpreter, numpy_function
from tenfold.prims.movement import reshaped, sliced
from tenfold.prims.program import Program
from tenfold.runtime.devices import PLACEMENT, Device
from tenfold.runtime.driver import MAX_SPECIALIZATIONS, Runner
from tenfold.runtime.routine import compile_mode
from tenfold.runtime.stage import Shortcut, run_step

RESOURCES = Resources()

# Up to these sizes, one NumPy call costs so little that compiling it would never pay.
_SMALL_ELEMENTS = 1024
_SMALL_IF_CHEAP = 8192
_SMALL_PRODUCT = 32**3
_MANY_CALLS = convolved, correlated, erf, erfc  # NumPy has no one function for these


def one_node(op: Op, attrs: dict[str, Any], resources: Resources = RESOURCES) -> Runner:
    graph = Graph()
    inputs = [graph.placeholder(dtype, "input") for dtype in op.input_types(attrs)]
    operation = graph.add_operation(op, inputs, attrs)
    function = Function(op.name, inputs, operation.outputs, [operation])
    function.is_settled = True
    return Runner(function, Resources(resources))


@cache
def routing() -> Any:
    """The module, which only programs that ask for devices or executors import."""
    from tenfold.runtime.contexts import routing

    return routing


def is_routed(values: Sequence[Any]) -> bool:
    """Whether an op on these values needs more than to run, here and now."""
    if SCOPE.asked is not None and SCOPE.asked.running is None:
        return True
    for value in values:
        if type(value) is not ndarray and getattr(value, "home", None) is not None:
            return True
    return False


def call(runner: Runner, arguments: Sequence[Any]) -> list[Any]:
    """A function's call in eager execution."""
    if is_routed(arguments) or runner.has_foreign_captures:
        return routing().route_call(runner, arguments)
    return runner(*arguments)


def finish_pending() -> None:
    """Waits for this thread's queued ops, before Python itself touches a resource."""
    if SCOPE.asked is not None and (executor := SCOPE.asked.context.executor_in_use) is not None:
        executor.wait()


def restart_streams() -> None:
    finish_pending()
    RESOURCES.restart_streams()
    if SCOPE.asked is not None:
        SCOPE.asked.context.resources.restart_streams()


def _routable(op: Op, attrs: dict[str, Any], local: Kernel) -> Kernel:
    def run(*inputs: Any) -> Sequence[Any]:
        return routing().route(op, attrs, local, inputs) if is_routed(inputs) else local(*inputs)

    return run


_mode = lru_cache(1)(compile_mode)


def _may_use_numpy() -> bool:
    """Whether ops run on the processor, and nothing asks for them to be compiled or placed."""
    return SCOPE.asked is None and type(PLACEMENT.default) is Device and _mode() != "always"


def _on_numpy(program: Program) -> Shortcut | None:
    """The program as NumPy calls, if it only makes a view or does one small thing."""
    work = [n for n in program.nodes if n.primitive not in (None, reshaped, sliced)]
    values = [value for node in work for value in (node, *node.inputs)]
    is_cheap = all(getattr(node.primitive, "costly", True) is False for node in work)
    limit = _SMALL_IF_CHEAP if is_cheap else _SMALL_ELEMENTS
    if len(work) > 1 or any(value.size > limit for value in values):
        return None
    if sum(map(multiplications, work)) > _SMALL_PRODUCT or any(
        n.primitive in _MANY_CALLS for n in work
    ):
        return None
    quiet, outputs = QUIET.copy, list(program.outputs)
    if work and work == outputs and list(work[0].inputs) == list(program.params):
        function = numpy_function(work[0])
        if work[0].shape and len(program.params) == 2:  # unpacking would add a sixth to the time
            return lambda a, b: [quiet().run(function, a, b)]
        if work[0].shape:
            return lambda *arrays: [quiet().run(function, *arrays)]
        return lambda *arrays: [np.asarray(quiet().run(function, *arrays))]
    interpreter = Interpreter(program)
    return lambda *arrays: quiet().run(interpreter, *arrays)


def _for_dtypes_of(inputs: Sequence[Any], function: Shortcut) -> Shortcut:
    """A model can mislabel a tensor, and code for wider elements would read past its end."""
    types = [array.dtype for array in inputs]
    return lambda *arrays: function(*arrays) if [x.dtype for x in arrays] == types else None


def _pure_kernel(op: Op, attrs: dict[str, Any], runner: Runner) -> Kernel:
    """For an op on arrays that has no state."""
    ready: dict[Hashable, Shortcut] = {}
    guarded: list[int] = []  # the inputs whose values have decided a shape
    device: Device | None = None  # for which `ready` holds

    def learn(key: Hashable, inputs: Sequence[Any]) -> None:
        nonlocal device
        if SCOPE.asked is not None or type(PLACEMENT.default) is not Device:
            return
        if (stage := runner.whole_stage(inputs)) is None or not stage.is_pure:
            return
        new = [slot for slot in stage.reads.guarded if slot not in guarded]
        if new or device is not PLACEMENT.default or len(ready) > MAX_SPECIALIZATIONS:
            guarded.extend(new)
            ready.clear()
            device = PLACEMENT.default
        if new:
            return  # the key does not tell this call from others, so the next call learns instead
        direct = _on_numpy(stage.routine.program) if _may_use_numpy() else None
        function = stage.pure_function(direct)
        ready[key] = function if direct else _for_dtypes_of(inputs, function)

    def run(*inputs: Any) -> list[Any]:
        key: Any = ()
        for array in inputs:
            if type(array) is not ndarray:
                if is_routed(inputs):
                    return routing().route(op, attrs, run, inputs)
                return runner(*inputs)
            key = key, array.shape
        if guarded:
            key = key, *[inputs[slot].tobytes() for slot in guarded]
        function = ready.get(key)
        if function is not None and SCOPE.asked is None and PLACEMENT.default is device:
            try:
                if (results := function(*inputs)) is not None:
                    return results
            except MemoryError:
                pass  # the driver says which op ran out
            return runner(*inputs)
        if is_routed(()):
            return routing().route(op, attrs, run, inputs)
        results = runner(*inputs)
        learn(key, inputs)
        return results

    def code_for(*inputs: Any) -> Shortcut | None:
        """What `run` calls for arrays of these shapes, until the placement changes."""
        key: Any = ()
        for array in inputs:
            key = key, array.shape
        return None if guarded or PLACEMENT.default is not device else ready.get(key)

    run.code_for = code_for  # type: ignore[attr-defined]
    return run


def _access_kernel(runner: Runner) -> Kernel:
    """For reading or assigning a variable. Tracing that for each variable would gain nothing."""

    def run(*inputs: Any) -> list[Any]:
        if not _may_use_numpy():
            return runner(*inputs)
        plan = runner.plan
        env = [*inputs, *plan.initial]
        QUIET.copy().run(run_step, plan, 0, env)
        return [env[slot] for slot in plan.outputs]

    return run


@lru_cache(4096)
def _shared_kernel(op: Op, *values: Any) -> Kernel:
    attrs = dict(zip(op.attrs, values, strict=True))
    runner, types = one_node(op, attrs), op.input_types(attrs)
    if not op.host and not op.function_attrs:
        on_arrays = all(dtype.is_numpy_compatible for dtype in types + op.output_types(attrs))
        if on_arrays and not op.stateful:
            return _pure_kernel(op, attrs, runner)
        if op.name.endswith("VariableOp"):
            return _routable(op, attrs, _access_kernel(runner))
    return _routable(op, attrs, runner)


def is_fresh(op: Op, attrs: dict[str, Any]) -> bool:
    """An op that makes a resource with no name makes a new one each time. Arrays do not hash.

    A dataset op is not kept either, since that would keep its function's constants.
    """
    if op.host and op.function_attrs:
        return True
    return attrs.get("shared_name") in ("", ANONYMOUS) or any(
        a.kind.name == "tensor" for a in op.attrs.values()
    )


def fresh_kernel(op: Op, attrs: dict[str, Any], resources: Resources) -> Kernel:
    return lambda *inputs: one_node(op, attrs, resources)(*inputs)


def kernel(op: Op, attrs: dict[str, Any]) -> Kernel:
    if is_fresh(op, attrs):
        return _routable(op, attrs, fresh_kernel(op, attrs, RESOURCES))
    return _shared_kernel(op, *attrs.values())


def forget() -> None:
    """Drops the kernels of eager ops, so that random streams start again."""
    _shared_kernel.cache_clear()
    _mode.cache_clear()
    native.forget()
    calling.forget()


install_executor(kernel)
indexing.allow_views(_may_use_numpy)
