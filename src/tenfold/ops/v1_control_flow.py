"""TensorFlow 1's control flow. These ops never run: the runtime turns them into If and While."""

from typing import Any, NoReturn

import numpy as np

from tenfold import prims as p
from tenfold.core.attributes import Func
from tenfold.core.registry import Op, op
from tenfold.ops._operands import require_rank
from tenfold.ops.optionals import OptionalValue
from tenfold.ops.structural import Callee
from tenfold.prims import Untraceable, Value

_FRAME: dict[str, Any] = {"frame_name": str, "is_constant": False, "parallel_iterations": 10}


@op("Switch", "data: T, pred: bool -> output_false: T, output_true: T")
@op("RefSwitch", "data: ref T, pred: bool -> output_false: ref T, output_true: ref T")
@op("Merge", "inputs: N*T -> output: T, value_index: int32")
@op("RefMerge", "inputs: ref N*T -> output: ref T, value_index: int32")
@op("Enter", "data: T -> output: T", **_FRAME)
@op("RefEnter", "data: ref T -> output: ref T", **_FRAME)
@op("Exit NextIteration", "data: T -> output: T")
@op("RefExit RefNextIteration", "data: ref T -> output: ref T")
@op("LoopCond", "input: bool -> output: bool")
def dataflow(*inputs: Any) -> NoReturn:
    raise ValueError("the op only has a meaning as part of a branch or a loop")


def _branch(
    predicate: Value, inputs: list[Any], *, then_branch: Callee, else_branch: Callee
) -> list[Any]:
    require_rank(predicate, 0, "the predicate")
    return p.switch(p.convert(predicate, np.int32), [else_branch, then_branch], inputs)


def _unwrap(optional: OptionalValue) -> Any:
    if not optional.components:
        raise Untraceable  # only a branch that will not be taken gets here
    return optional.components[0]


def _dead_end() -> NoReturn:
    raise ValueError("the tensor does not have a value: it is in a branch that was not taken")


# What the runtime makes of them. These are not TensorFlow's ops, so they are not registered.
BRANCH = Op(
    "If",
    "cond: bool, input: *Tin -> output: *Tout",
    _branch,
    {"then_branch": Func, "else_branch": Func},
    host=False,
    stateful=False,
)
UNWRAP = Op(
    "OptionalGetValue", "optional: variant -> output: T", _unwrap, {}, host=False, stateful=False
)
DEAD_END = Op("Fetch", "-> output: dtype", _dead_end, {}, host=True, stateful=True)
