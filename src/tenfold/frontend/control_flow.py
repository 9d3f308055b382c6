"""Branches and loops: Python's when ops run at once, and `If`, `Case` and `While` in a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.graph import Operation, get_default_graph, graph_being_built
from tenfold.core.tensor import Tensor, to_tensor
from tenfold.frontend import nest
from tenfold.frontend.binding import show
from tenfold.frontend.specs import TypeSpec, components, compose, decompose, describe
from tenfold.frontend.tracing import (
    FuncGraph,
    apply_functional,
    inside_function,
    op_running,
    placeholders,
    shared_captures,
)

Thunk = Callable[[], Any]
_is_v2 = True


def _outline(structure: Any) -> Any:
    """What two nests must share. A list may stand for a tuple."""
    if isinstance(structure, Mapping):
        return {key: _outline(item) for key, item in structure.items()}
    if isinstance(structure, list | tuple):
        return [_outline(item) for item in structure]
    return type(structure), getattr(structure, "outline", None)


def require_alike(first: Any, second: Any, what: str, error: type[Exception] = TypeError) -> None:
    """Two nests of specs must differ only in shapes. A wrong structure raises `error`."""
    problem = f"{what} must have the same structure and dtypes: {show(first)} and {show(second)}"
    if _outline(first) != _outline(second):
        raise error(problem)
    for one, other in zip(nest.flatten(first), nest.flatten(second), strict=True):
        if one is not None and one.dtype is not other.dtype:
            raise TypeError(problem)


def _shapes(specs: Any) -> list[TensorShape]:
    return [part.shape for part in components(specs)]


def _shaped(outputs: Sequence[Any], shapes: Sequence[TensorShape]) -> Sequence[Any]:
    for output, shape in zip(outputs, shapes, strict=True):
        output.shape = shape
    return outputs


class Branches:
    """Traced alternatives. Their `results` may still be changed before the node is made."""

    def __init__(self, functions: Sequence[Thunk], name: str) -> None:
        self.name = name
        self.graphs = [FuncGraph(f"{name}_branch{n}") for n in range(len(functions))]
        self.results = []
        for graph, function in zip(self.graphs, functions, strict=True):
            with graph.tracing():
                self.results.append(function())

    def _replace_operations(self, selector: Any) -> Any:
        """A branch that returns an op gives the selector, so that there is something to run.

        An op from outside runs whichever branch is taken: the selector that is returned awaits it.
        """
        leaves = nest.flatten(self.results)
        operations = [leaf for leaf in leaves if isinstance(leaf, Operation)]
        if not operations or any(leaf is None for leaf in leaves):  # an op may stand for None
            return selector
        with get_default_graph().control_dependencies(
            [operation for operation in operations if operation.graph not in self.graphs]
        ):
            selector = ops.Identity(selector)

        def after(item: Any) -> Any:
            if not isinstance(item, Operation):
                return item
            with graph.control_dependencies([item] if item.graph is graph else []):
                return ops.Identity(selector)

        for place, graph in enumerate(self.graphs):
            with graph.tracing():
                self.results[place] = nest.map_leaves(after, self.results[place])
        return selector

    def _close(self) -> Any:
        """The specs that cover every branch's results."""
        covering = None
        for graph, result in zip(self.graphs, self.results, strict=True):
            with graph.tracing():
                specs, outputs = decompose(result)
                outputs = [graph.capture(tensor) for tensor in outputs]
            graph.close(outputs)
            if graph is self.graphs[0]:
                covering = specs
            require_alike(covering, specs, f"The results of the branches of {self.name}")
            covering = _map_pairs(lambda a, b: a and a.covering(b), covering, specs)
        return covering

    def choose(self, selector: Any, type: str) -> Any:
        """Adds the node: an `If` on the true and the false branch, or a `Case`."""
        selector = self._replace_operations(selector)
        specs = self._close()
        captures = shared_captures(self.graphs)
        functions = [graph.function(graph.inputs_for(captures)) for graph in self.graphs]
        attrs: dict[str, Any] = {"branches": functions}
        if type == "If":
            attrs = {"then_branch": functions[0], "else_branch": functions[1]}
        attrs["Tout"] = [tensor.dtype.base_dtype for tensor in functions[0].outputs]
        attrs["output_shapes"] = shapes = _shapes(specs)
        outputs = apply_functional(
            op_running(type, functions), [selector, captures], self.name, **attrs
        )
        return compose(specs, _shaped(outputs, shapes))


def _map_pairs(function: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    others = iter(nest.flatten(second))
    return nest.map_leaves(lambda leaf: function(leaf, next(others)), first)


def _arranged_as(model: Any, values: Any) -> Any:
    """The leaves of one nest, in the lists, tuples and dicts of another."""
    return nest.with_leaves(model, nest.flatten(values))


def scalar_condition(value: Any) -> Any:
    """`value` as a scalar. TensorFlow takes any tensor of one element."""
    tensor = to_tensor(value)
    if tensor.shape.rank == 0:
        return tensor
    if any(size not in (1, None) for size in (tensor.shape if tensor.shape.rank else ())):
        raise ValueError(f"A condition must be a scalar, but this one has shape {tensor.shape}")
    return ops.Squeeze(tensor)


def control_flow_v2_enabled() -> bool:
    """False after `disable_control_flow_v2`, except in a `tf.function`."""
    return _is_v2 or inside_function()


def use_control_flow_v2(is_v2: bool) -> None:
    """Branches are functions either way. Only how they return a list of one differs."""
    global _is_v2
    _is_v2 = is_v2


def unwrapped(result: Any) -> Any:
    """The item of a list of one, where TensorFlow's branches give that unless they are strict."""
    if graph_being_built() is not None and control_flow_v2_enabled():
        return result
    return result[0] if type(result) in (list, tuple) and len(result) == 1 else result


def require_callable(**functions: Any) -> None:
    for name, function in functions.items():
        if not callable(function):
            raise TypeError(f"'{name}' must be callable, but is {function!r:.80}")


def cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: str | None = None) -> Any:
    """`true_fn()` if `pred` holds, and otherwise `false_fn()`."""
    require_callable(true_fn=true_fn, false_fn=false_fn)
    if graph_being_built() is None or isinstance(pred, bool):
        return true_fn() if pred else false_fn()
    selector = scalar_condition(pred)
    return Branches([true_fn, false_fn], name or "cond").choose(selector, "If")


def case(
    pred_fn_pairs: Any,
    default: Any = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """Calls the function of the first pair whose predicate holds, or else `default`."""
    pairs = list(pred_fn_pairs.items() if isinstance(pred_fn_pairs, Mapping) else pred_fn_pairs)
    for pred, function in pairs:
        if not isinstance(pred, Tensor) or pred.dtype is not dtypes.bool:
            raise TypeError(f"A predicate must be a bool tensor, not {describe(pred)}")
        require_callable(fn=function)
    if pairs and (exclusive or default is None):
        count = ops.AddN([ops.Cast(pred, DstT=dtypes.int32) for pred, _ in pairs])
        least, most = int(default is None), 1 if exclusive else len(pairs)
        fits = ops.LogicalAnd(count >= least, count <= most)
        ops.Assert(fits, [f"between {least} and {most} conditions must hold, not", count])
    if default is None:
        default = pairs.pop()[1]

    def choose(start: int) -> Any:
        if start == len(pairs):
            return default()
        pred, function = pairs[start]
        return cond(pred, function, lambda: choose(start + 1), name)

    return choose(0) if strict else unwrapped(choose(0))


def switch_case(
    branch_index: Any, branch_fns: Any, default: Any = None, name: str = "switch_case"
) -> Any:
    """Calls the branch that the index names. Any other index takes `default`, or the last one."""
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"branch_index must be an integer tensor, not {describe(branch_index)}")
    items: list[Any] = list(branch_fns.items() if isinstance(branch_fns, Mapping) else branch_fns)
    numbered = dict(enumerate(items) if all(map(callable, items)) else items)
    if not items or sorted(numbered) != list(range(len(items))):
        raise ValueError(f"The branches must be numbered from 0 on, but are {sorted(numbered)}")
    functions = [numbered[n] for n in range(len(items))] + [default] * (default is not None)
    if graph_being_built() is None:
        index = int(to_tensor(branch_index))
        return functions[index if 0 <= index < len(functions) else -1]()
    return Branches(functions, name).choose(branch_index, "Case")


def _invariant(spec: Any, given: Any) -> Any:
    if given is None or spec is None or not spec.keeps_shape:
        return spec
    shape = given.shape if isinstance(given, TypeSpec) else TensorShape(given)
    if not shape.is_compatible_with(spec.shape):
        raise ValueError(f"The shape invariant {shape} does not fit {describe(spec)}")
    return spec.with_shape(shape)


def _invariants(specs: Any, given: Any) -> Any:
    """`given` follows the nest of `specs`, and has a shape, a spec or None for each."""
    if isinstance(specs, Mapping) and given is not None:
        return _arranged_as(specs, {k: _invariants(specs[k], given[k]) for k in specs})
    if isinstance(specs, list | tuple) and given is not None:
        items = [_invariants(*pair) for pair in zip(specs, given, strict=True)]
        return _arranged_as(specs, items)
    return _invariant(specs, given)


def _next_state(specs: list[Any], results: Any, names: Sequence[str]) -> tuple[Any, list[Any]]:
    """The specs of the loop's results and the body's outputs, checked against the invariants."""
    found, outputs = decompose(list(results))
    if len(found) != len(specs):
        raise ValueError(f"The body returned {len(found)} values for {len(specs)} loop variables")
    for name, before, after in zip(names, specs, found, strict=True):
        require_alike(before, after, f"{name} before and after an iteration", ValueError)
        for one, other in zip(nest.flatten(before), nest.flatten(after), strict=True):
            if one is not None and not one.shape.is_compatible_with(other.shape):
                raise ValueError(
                    f"{name} enters the loop with shape {one.shape}, but has shape {other.shape} "
                    "after one iteration. To let it vary, give the loop `shape_invariants`."
                )
    # The body was traced for these shapes, so what cannot be shown now is checked as it runs.
    outputs = [
        output
        if output.shape.is_subtype_of(shape) or not output.dtype.is_numpy_compatible
        else ops.EnsureShape(output, shape=shape)
        for output, shape in zip(outputs, _shapes(specs), strict=True)
    ]
    return _map_pairs(lambda a, b: a if a is None or a.keeps_shape else b, specs, found), outputs


def staged_loop(
    test: Callable[..., Any],
    body: Callable[..., Sequence[Any]],
    state: Sequence[Any],
    *,
    invariants: Any = None,
    maximum_iterations: Any = None,
    names: Sequence[str] = (),
    name: str = "while",
) -> list[Any]:
    """Adds a `While` node. Its first inputs count and limit the iterations, as TensorFlow's do."""
    limit = to_tensor(-1 if maximum_iterations is None else maximum_iterations)
    if limit.shape.rank not in (0, None):
        raise ValueError(f"maximum_iterations must be a scalar, but has shape {limit.shape}")
    specs, initial = decompose([np.zeros((), limit.dtype.numpy), limit, *state])
    specs[2:] = _invariants(specs[2:], invariants)
    names = ["", "", *(names or [f"Loop variable {n}" for n in range(len(state))])]

    testing, stepping = FuncGraph(f"{name}_cond"), FuncGraph(f"{name}_body")
    with testing.tracing():
        count, most, *values = placeholders(testing, specs)
        going_on = scalar_condition(test(*values))
        if maximum_iterations is not None:
            going_on = ops.LogicalAnd(count < most, going_on)
        going_on = testing.capture(going_on)
    testing.close([going_on])
    with stepping.tracing():
        count, most, *values = placeholders(stepping, specs)
        final, outputs = _next_state(specs, [count + 1, most, *body(*values)], names)
        outputs = [stepping.capture(tensor) for tensor in outputs]
    stepping.close(outputs)

    captures = shared_captures([testing, stepping])
    inputs = stepping.inputs_for(captures)
    stepping.outputs += inputs[len(initial) :]
    functions = [testing.function(testing.inputs_for(captures)), stepping.function(inputs)]
    shapes = [tensor.shape for tensor in inputs]
    results = apply_functional(
        op_running("While", functions),
        [[*initial, *captures]],
        name,
        cond=functions[0],
        body=functions[1],
        output_shapes=shapes,
    )
    return compose(final, _shaped(results, shapes))[2:]


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    maximum_iterations: Any = None,
    name: str | None = None,
) -> Any:
    """Replaces `loop_vars` by `body(*loop_vars)` while `cond(*loop_vars)` holds."""
    require_callable(cond=cond, body=body)
    if not isinstance(loop_vars, list | tuple) or not loop_vars:
        raise ValueError(f"loop_vars must be a list or a tuple of values, not {show(loop_vars)}")
    if parallel_iterations < 1:
        raise TypeError("parallel_iterations must be a positive integer")

    def step(*state: Any) -> Sequence[Any]:
        results = body(*state)
        return results if isinstance(results, list | tuple) else [results]

    state: Sequence[Any]
    if graph_being_built() is None:
        state, count = loop_vars, 0
        while (maximum_iterations is None or count < maximum_iterations) and cond(*state):
            state, count = step(*state), count + 1
            if len(state) != len(loop_vars):
                raise ValueError(f"The body returned {len(state)} values, not {len(loop_vars)}")
        state = compose(*decompose(state))
    else:
        state = staged_loop(
            cond,
            step,
            loop_vars,
            invariants=shape_invariants,
            maximum_iterations=maximum_iterations,
            name=name or "while",
        )
    if not back_prop:
        specs, tensors = decompose(state)
        state = compose(specs, map(ops.StopGradient, tensors))
    return _arranged_as(loop_vars, state)


def no_op(name: str | None = None) -> Any:
    """An op that does nothing but wait for its control dependencies."""
    return None if graph_being_built() is None else ops.NoOp(name=name)


def group(*inputs: Any, name: str | None = None) -> Any:
    """An op that is done when all of `inputs` are."""
    if (graph := graph_being_built()) is None:
        return None
    with graph.control_dependencies([x for x in nest.flatten(inputs) if x is not None]):
        return ops.NoOp(name=name or "group_deps")
