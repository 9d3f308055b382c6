"""What converted code calls. Each acts as Python does, unless it is given a tensor in a graph."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Sequence, Sized
from functools import partial
from typing import Any, Self

import numpy as np
from malt.operators.variables import Undefined, UndefinedReturnValue, ldu

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.graph import graph_being_built
from tenfold.core.inference import static_value
from tenfold.core.tensor import to_tensor
from tenfold.frontend import nest
from tenfold.frontend.autograph import converted
from tenfold.frontend.autograph.builtins import Rows, is_staged
from tenfold.frontend.composite import RaggedTensor
from tenfold.frontend.control_flow import (
    Branches,
    cond,
    require_alike,
    scalar_condition,
    staged_loop,
)
from tenfold.frontend.dimensions import length
from tenfold.frontend.specs import TensorSpec, components, compose, decompose
from tenfold.frontend.tracing import FuncGraph, placeholders

__all__ = ["Undefined", "UndefinedReturnValue", "converted", "ldu"]

Thunk = Callable[[], Any]
Setter = Callable[[Sequence[Any]], None]

# malt writes conversion options into the code, and there are none to choose from.
STD = None
eq, not_eq = operator.eq, operator.ne


def ConversionOptions(**options: Any) -> None:
    return None


class FunctionScope:
    def __init__(self, *description: Any) -> None:
        pass

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        pass

    def ret(self, value: Any, did_return: Any) -> Any:
        return None if type(value) is UndefinedReturnValue else value


def with_function_scope(body: Callable[[Any], Any], *description: Any) -> Any:
    return body(None)


def autograph_artifact(function: Any) -> Any:
    return function


def caught() -> BaseException | None:
    return sys.exception()


def ld(value: Any) -> Any:
    if type(value) is Undefined:
        raise UnboundLocalError(f"'{value.symbol_name}' is used before it is assigned")
    return value


def _truth(value: Any) -> Any:
    tensor = scalar_condition(value)
    return tensor if tensor.dtype is dtypes.bool else ops.ToBool(tensor)


def not_(a: Any) -> Any:
    return ops.LogicalNot(a) if is_staged(a) else not a


def and_(first: Thunk, second: Thunk) -> Any:
    a = first()
    return cond(a, second, lambda: a) if is_staged(a) else a and second()


def or_(first: Thunk, second: Thunk) -> Any:
    a = first()
    return cond(a, lambda: a, second) if is_staged(a) else a or second()


def if_exp(test: Any, if_true: Thunk, if_false: Thunk, source: str) -> Any:
    if is_staged(test):
        return cond(test, if_true, if_false)
    return if_true() if test else if_false()


def _label(name: str) -> str:
    return "The return value" if name == "retval_" else f"'{name}'"


def _is_unset(value: Any) -> bool:
    return value is None or type(value) in (Undefined, UndefinedReturnValue)


def _filler(specs: Any) -> Any:
    """A value of this type, for a variable that nothing will read before it is set."""

    def zeros(spec: TensorSpec) -> Any:
        if not spec.dtype.is_numpy_compatible:
            return ops.EmptyTensorList(-1, -1, element_dtype=dtypes.float32)
        sizes = [size or 0 for size in spec.shape] if spec.shape.rank else []
        zero = b"" if spec.dtype is dtypes.string else np.zeros((), spec.dtype.numpy)
        tensor = ops.Fill(np.array(sizes, np.int32), zero)
        tensor.shape = spec.shape
        return tensor

    return compose(specs, list(map(zeros, components(specs))))


def _reconcile(branches: Branches, place: int, name: str) -> None:
    """Checks one variable that both branches hand on."""
    values, specs = [result[place] for result in branches.results], {}
    for side, (graph, value) in enumerate(zip(branches.graphs, values, strict=True)):
        if type(value) is Undefined:
            raise ValueError(f"'{name}' must also be set in the {('main', 'else')[side]} branch")
        if type(value) is not UndefinedReturnValue:
            with graph.tracing():
                specs[side] = decompose(value)[0]
    if len(specs) == 2:
        require_alike(specs[0], specs[1], f"{_label(name)} in the two branches", ValueError)
        return
    ((side, spec),) = specs.items()
    with branches.graphs[1 - side].tracing():
        branches.results[1 - side][place] = _filler(spec)


def if_stmt(
    test: Any,
    body: Thunk,
    orelse: Thunk,
    get_state: Thunk,
    set_state: Setter,
    names: Sequence[str],
    outputs: int,
) -> None:
    """Only the first `outputs` of the variables are read afterwards."""
    if not is_staged(test):
        body() if test else orelse()
        return
    before, selector = get_state(), scalar_condition(test)

    def run(block: Thunk) -> dict[int, Any]:
        set_state(before)
        block()
        return dict(enumerate(get_state()[:outputs]))

    branches = Branches([lambda: run(body), lambda: run(orelse)], "cond")
    after, (main, other) = list(before), branches.results
    for place, name in enumerate(names[:outputs]):
        if main[place] is other[place]:
            after[place] = main.pop(place)
            del other[place]
        else:
            _reconcile(branches, place, name)
    chosen = branches.choose(selector, "If")
    set_state([chosen.get(place, value) for place, value in enumerate(after)])


class _Loop:
    """A loop that joins the graph. It carries one value of its own beside the user's variables."""

    def __init__(
        self, get_state: Thunk, set_state: Setter, names: Sequence[str], options: dict[str, Any]
    ) -> None:
        self.get_state, self.set_state = get_state, set_state
        self.names, self.options = names, options
        self.state = list(get_state())
        self.carried = [place for place, value in enumerate(self.state) if not _is_unset(value)]

    def _enter(self, values: Sequence[Any]) -> None:
        given = dict(zip(self.carried, values, strict=True))
        self.set_state([given.get(place, value) for place, value in enumerate(self.state)])

    def _initial(self) -> list[Any]:
        return [self.state[place] for place in self.carried]

    def _fill_unset(self, own: Any, step: Callable[[Any], Any]) -> list[str]:
        """Finds the types of variables that the loop is the first to set, by a trial trace."""
        unset = [place for place in range(len(self.state)) if place not in self.carried]
        if not unset:
            return []
        specs = decompose([own, *self._initial()])[0]
        trial = FuncGraph("trial")
        with trial.tracing():
            own, *values = placeholders(trial, specs)
            self._enter(values)
            step(own)
            after = self.get_state()
            found = {n: decompose(after[n])[0] for n in unset if not _is_unset(after[n])}
        for place, spec in found.items():
            self.state[place] = _filler(spec)
        self.carried += found
        return [self.names[place] for place in found if self.names[place] != "retval_"]

    def run(
        self, own: Any, test: Callable[[Any], Any], step: Callable[[Any], Any], trial: Any = None
    ) -> None:
        """`trial` stands in for a `step` that may leave the variables as they are."""
        if unset := self._fill_unset(own, trial or step):
            self._enter(self._initial())
            ops.Assert(test(own), [f"the loop must run at least once, to set {', '.join(unset)}"])

        def going_on(own: Any, *values: Any) -> Any:
            self._enter(values)
            return test(own)

        def body(own: Any, *values: Any) -> list[Any]:
            self._enter(values)
            own, after = step(own), self.get_state()
            return [own, *(after[place] for place in self.carried)]

        shapes = {id(value): shape for value, shape in self.options.get("shape_invariants") or ()}
        initial = self._initial()
        _, *final = staged_loop(
            going_on,
            body,
            [own, *initial],
            invariants=[None, *nest.map_leaves(lambda leaf: shapes.get(id(leaf)), initial)],
            maximum_iterations=self.options.get("maximum_iterations"),
            names=["", *(_label(self.names[place]) for place in self.carried)],
        )
        self._enter(final)


def while_stmt(test: Thunk, body: Thunk, *variables: Any) -> None:
    while not is_staged(going_on := test()):
        if not going_on:
            return
        body()

    def step(_: Any) -> Any:
        body()
        return _truth(test())

    # Carrying the condition evaluates the test exactly as often as Python would.
    _Loop(*variables).run(_truth(going_on), lambda going_on: going_on, step)


def _rows(iterable: Any) -> tuple[Any, Callable[[Any], Any]] | None:
    """How many rows a graph loop has to visit, and the row at an index."""
    if isinstance(iterable, Rows):
        return iterable.count, iterable.row
    if isinstance(iterable, RaggedTensor) and is_staged(iterable.row_splits):
        return length(iterable.row_splits) - 1, iterable.__getitem__
    if not is_staged(iterable):
        return None
    tensor = to_tensor(iterable)
    node = getattr(tensor, "op", None)
    if node is not None and node.type == "Range" and tensor.dtype is dtypes.int32:
        # Counting needs no array, whose size would make each limit another program.
        start, limit, delta = node.inputs
        if (known := static_value(delta)) is not None and (stride := int(known)):
            count = tensor.shape[0]
            if count is None:
                count = (limit - start + (stride - (1 if stride > 0 else -1))) // stride
            return count, lambda index: start + index * stride
    return length(tensor), lambda index: tensor[index]


def for_stmt(
    iterable: Any, extra_test: Thunk | None, body: Callable[[Any], None], *variables: Any
) -> None:
    """`extra_test` fails after a `break` or a `return`."""
    if hasattr(type(iterable), "element_spec") and graph_being_built() is not None:
        _over_elements(iter(iterable), extra_test, body, _Loop(*variables))
        return
    if (rows := _rows(iterable)) is None:
        _unroll(iterable, extra_test, body, *variables[:3])
        return
    count, row = rows

    def test(index: Any) -> Any:
        return index < count if extra_test is None else ops.LogicalAnd(index < count, extra_test())

    def step(index: Any) -> Any:
        body(row(index))
        return index + 1

    _Loop(*variables).run(0, test, step)


def _over_elements(
    iterator: Any, extra_test: Thunk | None, body: Callable[[Any], None], loop: _Loop
) -> None:
    """A dataset or its iterator. After a `break`, no further element is taken."""

    def test(has_more: Any) -> Any:
        return has_more if extra_test is None else ops.LogicalAnd(has_more, extra_test())

    def step(_: Any) -> Any:
        optional = iterator.get_next_as_optional()
        has_more, variables = optional.has_value(), (loop.get_state, loop.set_state, loop.names)
        if_stmt(has_more, lambda: body(optional.get_value()), tuple, *variables, len(loop.names))
        return has_more

    loop.run(True, test, step, lambda _: body(iterator.get_next()))


def _unroll(
    iterable: Any,
    extra_test: Thunk | None,
    body: Callable[[Any], None],
    get_state: Thunk,
    set_state: Setter,
    names: Sequence[str],
) -> None:
    going_on = extra_test is None or extra_test()
    for item in iterable if is_staged(going_on) or going_on else ():
        if not is_staged(going_on):
            body(item)
        elif isinstance(iterable, Sized):
            if_stmt(going_on, partial(body, item), tuple, get_state, set_state, names, len(names))
        else:
            raise NotImplementedError("A tensor cannot end a loop over an iterator of Python's")
        going_on = extra_test is None or extra_test()
        if not is_staged(going_on) and not going_on:
            return
