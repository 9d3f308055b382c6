"""How ops declare their gradients. These are written in ops, so they nest to any order."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core import registry
from tenfold.core.calling import ops
from tenfold.core.registry import Op
from tenfold.core.tensor import to_tensor

F = TypeVar("F", bound=Callable[..., Any])
Rule = Callable[..., Any]


class Call:
    """One application of an op. `inputs` and `outputs` are flat lists of tensors."""

    __slots__ = ("attrs", "inputs", "op", "outputs", "wanted")

    def __init__(
        self,
        op: Op,
        attrs: dict[str, Any],
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        wanted: Sequence[Any],
    ) -> None:
        self.op = op
        self.attrs = attrs
        self.inputs = inputs
        self.outputs = outputs
        self.wanted = wanted

    def needed(self, index: int) -> bool:
        """Whether anything will use the gradient of this input."""
        return bool(self.wanted[index])

    @property
    def type(self) -> str:
        return self.op.name

    def get_attr(self, name: str) -> Any:
        return self.attrs[name]


class IndexedSlices:
    """A tensor that is zero but for some rows: `values[i]` is added to row `indices[i]`."""

    def __init__(self, values: Any, indices: Any, dense_shape: Any = None) -> None:
        self.values = values
        self.indices = indices
        self.dense_shape = dense_shape

    @property
    def dtype(self) -> DType:
        return self.values.dtype

    @property
    def shape(self) -> TensorShape:
        from tenfold.core.inference import static_value

        sizes = None if self.dense_shape is None else static_value(to_tensor(self.dense_shape))
        return TensorShape(None if sizes is None else sizes.tolist())

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def device(self) -> str:
        return self.values.device

    @property
    def op(self) -> Any:
        return self.values.op

    @property
    def graph(self) -> Any:
        return self.values.graph

    def __neg__(self) -> IndexedSlices:
        return IndexedSlices(ops.Neg(self.values), self.indices, self.dense_shape)

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Any:
        if self.dense_shape is None:
            raise ValueError("IndexedSlices without a `dense_shape` cannot be made dense")
        rows = ops.GatherV2(self.dense_shape, 0, 0)
        return ops.UnsortedSegmentSum(self.values, self.indices, rows, name=name)

    def __str__(self) -> str:
        shape = "" if self.dense_shape is None else f", dense_shape={self.dense_shape}"
        return f"IndexedSlices(indices={self.indices}, values={self.values}{shape})"


RULES: dict[str, Rule | None] = {}
# Rules that get their upstream gradients as they come: None where there is none, or IndexedSlices.
RAW: set[Rule] = set()


def _register(names: str, rule: Rule | None) -> None:
    for name in names.split():
        if name in RULES:
            raise KeyError(f"the gradient of {name} is declared twice")
        RULES[name] = rule


def gradient(names: str, *, raw: bool = False) -> Callable[[F], F]:
    """Declares `rule(call, *upstream)` as the gradient of the ops named, separated by spaces.

    It gets a dense gradient for each output, with zeros for those that have none, unless it asks
    for them `raw`. It returns a tensor, an `IndexedSlices` or None for each flat input: a sequence,
    or the item itself if there is one input.
    """

    def register(rule: F) -> F:
        _register(names, rule)
        if raw:
            RAW.add(rule)
        return rule

    return register


def not_differentiable(names: str) -> None:
    """Declares that gradients stop at these ops. An op that declares nothing is an error."""
    _register(names, None)


def find_rule(name: str) -> Rule | None:
    """The op's gradient, or None if gradients stop there."""
    if name not in RULES:
        registry.import_until(name, RULES)
        if name not in RULES:
            raise LookupError(f"gradient registry has no entry for: {name}")
    return RULES[name]
