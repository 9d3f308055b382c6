"""Rules that stand in for a lowering, for what none shows: declarations, handles and functions.

A rule takes its inputs' facts as a lowering takes values. It returns a shape or facts for the first
output, or a list for the first several.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape, unknown_shape
from tenfold.core.inference.facts import (
    ANY_SHAPE,
    HOLE,
    SCALAR,
    Facts,
    either,
)
from tenfold.core.registry import F
from tenfold.core.resources import VariableCell

if TYPE_CHECKING:
    from tenfold.core.functions import Function

Rules = dict[str, Callable[..., Any]]
RULES: Rules = {}  # used whatever is known of the inputs
FALLBACKS: Rules = {}  # used only where the lowering cannot say


def _declare(table: Rules, names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        table.update(dict.fromkeys(names.split(), function))
        return function

    return register


always = partial(_declare, RULES)
otherwise = partial(_declare, FALLBACKS)


def of_constant(value: Any, dtype: DType) -> Facts:
    if dtype.is_numpy_compatible:
        return Facts(TensorShape(value.shape), value if type(value) is np.ndarray else None)
    item = value[()] if isinstance(value, np.ndarray) else value
    held = item.shape if isinstance(item, VariableCell) else getattr(item, "element_shape", None)
    return Facts(SCALAR, held=held)


@always("Const")
def _const(*, value: np.ndarray, dtype: DType) -> Facts:
    return of_constant(value, dtype)


@always("Placeholder PlaceholderV2 PlaceholderWithDefault FakeParam")
@always("Variable VariableV2 TemporaryVariable")
def _declared(*_: Facts, shape: TensorShape) -> TensorShape:
    return shape


@always("Identity IdentityN StopGradient PreventGradient Snapshot GuaranteeConst DeepCopy")
def _same(x: Any) -> Any:
    return x


@always("Enter RefEnter Exit RefExit NextIteration RefNextIteration LoopCond Print RandomShuffle")
@always("CheckNumerics CheckNumericsV2 StatelessShuffle DestroyTemporaryVariable")
def _alike(x: Facts, *_: Any) -> Facts:
    return x.without_value()


@always("Switch RefSwitch")
def _switch(x: Facts, _: Facts) -> list[Facts]:
    return [x.without_value()] * 2


@always("Merge RefMerge")
def _merge(inputs: list[Facts]) -> list[Any]:
    return [either(inputs), SCALAR]


@always("EnsureShape")
def _ensure_shape(x: Facts, *, shape: TensorShape) -> TensorShape:
    return x.shape.merge_with(shape)


@always("Shape")
def _shape(x: Facts, *, out_type: DType) -> Facts:
    if not x.shape:
        return Facts(unknown_shape(1))
    fitting = np.iinfo(out_type.numpy).max
    sizes = [HOLE if size is None or size > fitting else size for size in x.shape]
    return Facts.of_items(np.array(sizes, out_type.numpy))


@always("ShapeN")
def _shape_n(inputs: list[Facts], *, out_type: DType) -> list[Facts]:
    return [_shape(x, out_type=out_type) for x in inputs]


@always("Rank")
def _rank(x: Facts) -> Facts:
    return Facts(SCALAR, np.array(x.shape.rank, np.int32) if x.shape else None)


@always("VarHandleOp")
def _variable(*, shape: TensorShape) -> Facts:
    return Facts(SCALAR, held=shape)


@always("ReadVariableOp")
def _read(handle: Facts) -> TensorShape:
    return handle.held_shape()


@always("VariableShape")
def _variable_shape(handle: Facts, *, out_type: DType) -> Facts:
    return _shape(Facts(handle.held_shape()), out_type=out_type)


@always("Assign")
def _assign(variable: Facts, value: Facts, *, validate_shape: bool) -> TensorShape:
    return variable.shape.merge_with(value.shape) if validate_shape else value.shape


def _new_list(position: int, *inputs: Facts) -> Facts:
    return Facts(SCALAR, held=inputs[position].as_shape())


always("EmptyTensorList TensorListReserve")(partial(_new_list, 0))
always("TensorListFromTensor TensorListSplit")(partial(_new_list, 1))
always("TensorListScatter TensorListScatterV2")(partial(_new_list, 2))


@always("TensorListSetItem TensorListPushBack TensorListResize TensorListScatterIntoExistingList")
def _changed_list(handle: Facts, *_: Facts) -> Facts:
    return Facts(SCALAR, held=handle.held)


@always("TensorListGetItem")
def _element(handle: Facts, *operands: Facts) -> TensorShape:
    held, asked = handle.held_shape(), operands[-1].as_shape()
    return held.merge_with(asked) if held.is_compatible_with(asked) else ANY_SHAPE


@always("TensorListPopBack")
def _pop(handle: Facts, element_shape: Facts) -> list[Any]:
    return [_changed_list(handle), _element(handle, element_shape)]


@always("TensorListStack")
def _stack(handle: Facts, element_shape: Facts, *, num_elements: int) -> TensorShape:
    count = None if num_elements < 0 else num_elements
    return TensorShape([count]) + _element(handle, element_shape)


@always("TensorListGather")
def _gathered(handle: Facts, indices: Facts, element_shape: Facts) -> TensorShape:
    return TensorShape([indices.shape.num_elements()]) + _element(handle, element_shape)


@always("TensorListConcat TensorListConcatV2")
def _joined_list(handle: Facts, *_: Facts) -> list[TensorShape]:
    return [unknown_shape(1) + handle.held_shape()[1:], unknown_shape(1)]


@always("TensorArrayV3")
def _tensor_array(_: Facts, *, element_shape: TensorShape) -> list[Any]:
    return [Facts(held=element_shape), SCALAR]


@always("TensorArrayReadV3")
def _array_element(handle: Facts, *_: Facts) -> TensorShape:
    return handle.held_shape()


@always("TensorArrayGatherV3")
def _array_rows(
    handle: Facts, indices: Facts, _: Facts, *, element_shape: TensorShape
) -> TensorShape:
    rows = TensorShape([indices.shape.num_elements()])
    return rows + (element_shape if handle.held is None else handle.held.merge_with(element_shape))


@always("IteratorGetNext IteratorGetNextSync DatasetToSingleElement ReduceDataset")
def _elements(*_: Any, output_shapes: Sequence[TensorShape]) -> list[TensorShape]:
    return list(output_shapes)


def results_of(function: Function) -> list[Facts]:
    """Without values, which would let a caller go round the function's effects."""
    return [output.facts.without_value() for output in function.outputs]


def _as_declared(found: list[Facts], declared: Sequence[TensorShape]) -> list[Facts]:
    if len(declared) != len(found):
        return found
    return [
        facts._replace(shape=facts.shape.merge_with(shape))
        if facts.shape.is_compatible_with(shape)
        else facts
        for facts, shape in zip(found, declared, strict=True)
    ]


@always("PartitionedCall StatefulPartitionedCall")
def _call(_: list[Facts], *, f: Function) -> list[Facts]:
    return results_of(f)


@always("Case StatelessCase")
def _case(*_: Any, branches: Sequence[Function], output_shapes: Any) -> list[Facts]:
    found = [either(choices) for choices in zip(*map(results_of, branches), strict=True)]
    return _as_declared(found, output_shapes)


@always("If StatelessIf")
def _if(*_: Any, then_branch: Function, else_branch: Function, output_shapes: Any) -> list[Facts]:
    return _case(branches=[then_branch, else_branch], output_shapes=output_shapes)


@always("While StatelessWhile")
def _while(inputs: list[Facts], *, body: Function, output_shapes: Any) -> list[Facts]:
    found = [
        start.without_value() if result is parameter else either([start, result.facts])
        for start, parameter, result in zip(inputs, body.inputs, body.outputs, strict=True)
    ]
    if len(output_shapes) != len(found):
        return found
    # A loop's shapes are its invariants, even where more is known.
    return [Facts(shape, held=x.held) for x, shape in zip(found, output_shapes, strict=True)]
