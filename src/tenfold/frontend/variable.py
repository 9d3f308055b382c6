"""`tf.Variable`: a tensor whose value can be replaced."""

from __future__ import annotations

import enum
import inspect
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import numpy as np

from tenfold.base import dtypes
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.calling import ops
from tenfold.core.defaults import SCOPE, Defaults, defaults, eagerly, run_in_session
from tenfold.core.indexing import index, is_mask, strided
from tenfold.core.operators import give_operators
from tenfold.core.resources import VariableCell
from tenfold.core.tensor import AsNumber, EagerTensor, Reference, TensorLike, device_of, to_tensor
from tenfold.frontend.tracking import VARIABLE_VALUE, Trackable
from tenfold.runtime import eager

Creator = Callable[..., Any]


class VariableSynchronization(enum.Enum):
    """When the copies of a distributed variable are brought together."""

    AUTO = 0
    NONE = 1
    ON_WRITE = 2
    ON_READ = 3


class VariableAggregation(enum.Enum):
    """How the updates of a distributed variable are combined."""

    NONE = 0
    SUM = 1
    MEAN = 2
    ONLY_FIRST_REPLICA = 3


class _Creators(Defaults):
    stack: tuple[Creator, ...] = ()


_creators = _Creators()


@contextmanager
def variable_creator_scope(variable_creator: Creator) -> Iterator[None]:
    """Within this, `tf.Variable(...)` calls `variable_creator(next_creator, **arguments)`."""
    with _creators.using("stack", (*_creators.stack, variable_creator)):
        yield


def _is_tracing() -> bool:
    return defaults.graph is not None and defaults.graph.building_function


def _in_graph(**arguments: Any) -> Any:
    from tenfold.frontend.graph_variable import make_variable

    if arguments["variable_def"] is not None:
        raise NotImplementedError("Tenfold cannot make a variable from a `variable_def`")
    taken = inspect.signature(make_variable).parameters
    return make_variable(**{key: value for key, value in arguments.items() if key in taken})


class _VariableType(type):
    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        create: Creator = super().__call__
        if cls is not Variable:
            return create(*args, **kwargs)
        if (graph := defaults.graph) is not None and not graph.building_function:
            create = _in_graph
        elif not _creators.stack:
            return create(*args, **kwargs)
        for creator in _creators.stack:
            create = partial(creator, create)
        _, *parameters = inspect.signature(Variable.__init__).parameters.values()
        given = {each.name: value for each, value in zip(parameters, args, strict=False)}
        return create(**{each.name: each.default for each in parameters} | given | kwargs)


def _scatter(op: str, doc: str) -> Callable[..., Any]:
    def method(
        self: Variable, sparse_delta: Any, use_locking: bool = False, name: Any = None
    ) -> Any:
        if not hasattr(sparse_delta, "dense_shape"):
            raise TypeError(f"sparse_delta must be a tf.IndexedSlices, not {sparse_delta!r:.80}")
        values = to_tensor(sparse_delta.values, self.dtype)
        return self._update(op, sparse_delta.indices, values, name=name)

    method.__doc__ = doc
    return method


def _scatter_nd(op: str, doc: str) -> Callable[..., Any]:
    def method(self: Variable, indices: Any, updates: Any, name: str | None = None) -> Any:
        return self._update(op, indices, to_tensor(updates, self.dtype), name=name)

    method.__doc__ = doc
    return method


def _in_place(symbol: str, advice: str) -> Callable[..., Any]:
    def refuse(self: Variable, other: Any) -> Any:
        raise RuntimeError(f"`variable {symbol}= value` is not supported. Use `{advice}`.")

    return refuse


class Variable(TensorLike, AsNumber, Trackable, metaclass=_VariableType):
    """A tensor whose value can be replaced. Tapes watch the trainable ones."""

    __array_priority__ = 100
    _should_act_as_resource_variable = True
    _constraint: Any = None
    _synchronization = VariableSynchronization.AUTO
    _aggregation = VariableAggregation.NONE

    def __init__(
        self,
        initial_value: Any = None,
        trainable: bool | None = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        variable_def: Any = None,
        dtype: Any = None,
        import_scope: str | None = None,
        constraint: Any = None,
        synchronization: Any = VariableSynchronization.AUTO,
        aggregation: Any = VariableAggregation.NONE,
        shape: Any = None,
        experimental_enable_variable_lifting: bool = True,
    ) -> None:
        if variable_def is not None:
            raise NotImplementedError("Tenfold cannot make a variable from a `variable_def`")
        if initial_value is None:
            raise ValueError("A variable needs an `initial_value`.")
        graph = defaults.graph
        if graph is not None and not graph.building_function:
            raise NotImplementedError("A subclass of tf.Variable cannot be made in a tf.Graph")
        self._configure(constraint, synchronization, aggregation)
        if trainable is None:
            trainable = self._synchronization is not VariableSynchronization.ON_READ

        with eagerly():
            if callable(initial_value):
                initial_value = initial_value()
        wanted = None if dtype is None else dtypes.as_dtype(dtype)
        if type(tensor := to_tensor(initial_value, wanted)) is not EagerTensor:
            from tenfold.frontend.lifting import evaluated

            tensor = evaluated(tensor)
        declared = tensor.shape
        if shape is not None:
            declared = TensorShape(shape)
            if not declared.is_compatible_with(tensor.shape):
                raise ValueError(
                    f"The initial value's shape {tensor.shape} does not fit the shape {declared}"
                )
        label = ((graph and graph._scope) or defaults.scope) + (name or "Variable")
        cell = VariableCell(label, tensor.dtype, declared, tensor._value)
        if eager.is_routed([cell.array]):
            cell = eager.routing().placed_variable(cell)
        cell.owner = weakref.ref(self)
        self._refer_to(EagerTensor(cell, dtypes.resource), label, tensor.dtype, declared, trainable)
        if hasattr(graph, "variable_created"):
            graph.variable_created(self)

    def _configure(self, constraint: Any, synchronization: Any, aggregation: Any) -> None:
        if constraint is not None and not callable(constraint):
            raise ValueError(f"`constraint` must be callable, not {constraint!r:.80}")
        self._constraint = constraint
        self._synchronization = VariableSynchronization(synchronization or 0)
        self._aggregation = VariableAggregation(aggregation or 0)

    def _refer_to(
        self, handle: Any, name: str, dtype: DType, shape: TensorShape, trainable: bool
    ) -> None:
        self._handle, self._shared_name = handle, name
        self._dtype, self._shape, self._trainable = dtype, shape, trainable

    def _adopt(self, cell: VariableCell, trainable: bool) -> None:
        handle, cell.owner = EagerTensor(cell, dtypes.resource), weakref.ref(self)
        self._refer_to(handle, cell.name, cell.dtype, cell.shape, trainable)

    @classmethod
    def _of(cls, cell: VariableCell, trainable: bool) -> Self:
        variable = cls.__new__(cls)
        variable._adopt(cell, trainable)
        return variable

    @classmethod
    def _from_handle(
        cls, handle: Any, dtype: DType, shape: TensorShape, trainable: bool, name: str = "Variable"
    ) -> Self:
        """The variable behind a handle, which may be symbolic."""
        variable = cls.__new__(cls)
        variable._refer_to(handle, name, dtype, shape, trainable)
        return variable

    @property
    def _cell(self) -> VariableCell:
        eager.finish_pending()
        return self._handle._value

    @property
    def handle(self) -> Any:
        return self._handle

    @property
    def name(self) -> str:
        return f"{self._shared_name}:0"

    @property
    def _unique_id(self) -> str:
        return f"{self._shared_name}_{id(self._handle)}"

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def shape(self) -> TensorShape:
        return self._shape

    def get_shape(self) -> TensorShape:
        return self.shape

    def set_shape(self, shape: Any) -> None:
        self._shape = self._shape.merge_with(shape)

    @property
    def trainable(self) -> bool:
        return self._trainable

    @property
    def constraint(self) -> Any:
        return self._constraint

    @property
    def synchronization(self) -> VariableSynchronization:
        return self._synchronization

    @property
    def aggregation(self) -> VariableAggregation:
        return self._aggregation

    @property
    def device(self) -> str:
        if type(self._handle) is not EagerTensor:
            return ""
        return (cell := self._handle._value).home or device_of(cell.array)

    @property
    def initializer(self) -> Any:
        """None, since a variable has its value from the start."""

    def _operand(self) -> Any:
        """The handle, as an op takes it."""
        if (graph := defaults.graph) is None or graph.building_function:
            return self._handle
        from tenfold.frontend.bound import captured

        return captured(graph, self._handle)

    def _accessed(self) -> Any:
        """The handle, for an op whose result depends on the value."""
        for recorder in defaults.recorders:
            if hasattr(recorder, "variable_accessed"):
                recorder.variable_accessed(self)
        return self._operand()

    def read_value(self) -> Any:
        """The value now, as a tensor."""
        if defaults.graph is not None:
            tensor = ops.ReadVariableOp(self._accessed(), dtype=self._dtype)
            tensor.set_shape(self._shape)
            return tensor
        if (cell := self._plain_cell()) is None:
            return ops.ReadVariableOp(self._accessed(), dtype=self._dtype)
        return EagerTensor(cell.load(), self._dtype)

    def _plain_cell(self) -> VariableCell | None:
        """The cell, if nothing has to be told of an op on it."""
        if (
            defaults.graph
            or defaults.recorders
            or SCOPE.asked
            or type(self._handle) is not EagerTensor
        ):
            return None
        return None if (cell := self._handle._value).home else cell

    def value(self) -> Any:
        """The value now, as a tensor."""
        return self.read_value()

    def __tf_tensor__(self, dtype: DType | None = None, name: str | None = None) -> Any:
        return self.read_value()

    def sparse_read(self, indices: Any, name: str | None = None) -> Any:
        """The rows at `indices`. Their gradient is an `IndexedSlices`."""
        rows = ops.ResourceGather(self._accessed(), indices, dtype=self._dtype, name=name)
        if defaults.graph is not None:
            rows.set_shape(rows.op.inputs[1].shape.concatenate(self._shape[1:]))
        return rows

    def gather_nd(self, indices: Any, name: str | None = None) -> Any:
        """The elements or slices whose places are the rows of `indices`."""
        return ops.GatherNd(self, indices, name=name)

    def is_initialized(self, name: str | None = None) -> Any:
        return ops.VarIsInitializedOp(self._operand(), name=name)

    def eval(self, session: Any = None) -> Any:
        if defaults.graph is None:
            raise RuntimeError("`eval` is for graphs. In eager execution, use `numpy()`.")
        return run_in_session(self.read_value(), None, session)

    def _now(self) -> EagerTensor:
        if type(self._handle) is not EagerTensor:
            raise NotImplementedError(f"{self.name} has no value until its graph is run")
        if eager.is_routed([self._handle._value]):
            with eagerly():
                return ops.ReadVariableOp(self._handle, dtype=self._dtype)
        return EagerTensor(self._handle._value.load(), self._dtype)

    def _for_python(self) -> EagerTensor:
        if _is_tracing():  # the value would stay in the function, whatever is assigned later
            raise NotImplementedError("numpy() is only available when eager execution is enabled.")
        return self._now()

    def numpy(self) -> Any:
        """A copy of the value."""
        return self._for_python().numpy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self._for_python().__array__(dtype, copy)

    def _update(self, op: str, *inputs: Any, read_value: bool = True, **attrs: Any) -> Any:
        operation = getattr(ops, op)(self._operand(), *inputs, **attrs)
        graph = defaults.graph
        if not read_value:
            return operation
        if graph is None or graph.building_function:
            return self
        # Outside a function, only a dependency makes a read follow a write.
        with graph.control_dependencies([operation]):
            return self.read_value()

    def assign(
        self, value: Any, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        """Replaces the value."""
        tensor = to_tensor(value, self._dtype)
        is_same = type(tensor) is EagerTensor and tensor._value.shape == self._shape._dims
        if not is_same and not self._shape.is_compatible_with(tensor.shape):
            raise ValueError(
                f"Cannot assign a value of shape {tensor.shape} to {self.name}, "
                f"whose shape is {self._shape}"
            )
        if is_same and type(tensor._value) is np.ndarray and (cell := self._plain_cell()):
            cell.store(tensor._value)
            return self if read_value else None
        return self._update("AssignVariableOp", tensor, name=name, read_value=read_value)

    def assign_add(
        self, delta: Any, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        """Adds to the value."""
        return self._combine("Add", delta, name, read_value)

    def assign_sub(
        self, delta: Any, use_locking: Any = None, name: Any = None, read_value: bool = True
    ) -> Any:
        """Subtracts from the value."""
        return self._combine("Sub", delta, name, read_value)

    def _combine(self, op: str, delta: Any, name: str | None, read_value: bool) -> Any:
        delta = to_tensor(delta, self._dtype)
        if defaults.graph is not None:
            self._shape.assert_is_compatible_with(delta.shape)
        elif (cell := self._plain_cell()) and type(delta._value) is np.ndarray:
            with cell.lock:
                if self._dtype.is_floating and (old := cell.load()).shape == delta._value.shape:
                    cell.store(getattr(ops, op)(EagerTensor(old, self._dtype), delta)._value)
                    return self if read_value else None
        return self._update(f"Assign{op}VariableOp", delta, name=name, read_value=read_value)

    def count_up_to(self, limit: int) -> Any:
        """Adds one and gives the value before that, or raises `OutOfRangeError` at `limit`."""
        return ops.ResourceCountUpTo(self._operand(), limit=limit, T=self._dtype)

    scatter_update = _scatter("ResourceScatterUpdate", "Replaces rows.")
    scatter_add = _scatter("ResourceScatterAdd", "Adds to rows.")
    scatter_sub = _scatter("ResourceScatterSub", "Subtracts from rows.")
    scatter_mul = _scatter("ResourceScatterMul", "Multiplies rows.")
    scatter_div = _scatter("ResourceScatterDiv", "Divides rows.")
    scatter_min = _scatter("ResourceScatterMin", "Lowers rows to at most the given ones.")
    scatter_max = _scatter("ResourceScatterMax", "Raises rows to at least the given ones.")
    scatter_nd_update = _scatter_nd("ResourceScatterNdUpdate", "Replaces slices.")
    scatter_nd_add = _scatter_nd("ResourceScatterNdAdd", "Adds to slices.")
    scatter_nd_sub = _scatter_nd("ResourceScatterNdSub", "Subtracts from slices.")
    scatter_nd_min = _scatter_nd("ResourceScatterNdMin", "Lowers slices to at most `updates`.")
    scatter_nd_max = _scatter_nd("ResourceScatterNdMax", "Raises slices to at least `updates`.")

    def __getitem__(self, key: Any) -> Any:
        """A slice of the value, whose `assign` changes that part of the variable."""
        part = index(self.read_value(), key)
        if not is_mask(key):
            part.assign = partial(self._assign_slice, key)
        return part

    def _assign_slice(self, key: Any, val: Any, name: str | None = None) -> Any:
        operands, masks = strided(key)
        value = to_tensor(val, self._dtype)
        attrs: dict[str, Any] = {"name": name, **masks}
        return self._update("ResourceStridedSliceAssign", *operands, value, **attrs)

    __iadd__ = _in_place("+", "variable.assign_add(value)")
    __isub__ = _in_place("-", "variable.assign_sub(value)")
    __imul__ = _in_place("*", "variable.assign(variable * value)")
    __itruediv__ = _in_place("/", "variable.assign(variable / value)")
    __ipow__ = _in_place("**", "variable.assign(variable ** value)")

    def __iter__(self) -> Iterator[Any]:
        return iter(self.read_value())

    def __bool__(self) -> bool:
        return bool(self.read_value())

    def __hash__(self) -> int:
        if type(defaults).graph is None and type(self._handle) is EagerTensor:
            raise TypeError("Variable is unhashable. Instead, use variable.ref() as the key.")
        return id(self)

    def ref(self) -> Reference:
        """A stand-in that can be in a set, or a dictionary's key."""
        return Reference(self)

    experimental_ref = ref

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """A deep copy is a new variable, which the functions that are copied with it use."""
        if type(self._handle) is not EagerTensor:
            raise NotImplementedError(f"{self.name} has no value until its graph is run")
        kept = ("_constraint", "_synchronization", "_aggregation")
        return Variable._of, (self._cell, self._trainable), {k: getattr(self, k) for k in kept}

    def _serialize_to_tensors(self) -> Mapping[str, Any]:
        return {VARIABLE_VALUE: self.read_value()}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        return self.assign(restored_tensors[VARIABLE_VALUE])

    def __repr__(self) -> str:
        text = f"<tf.Variable '{self.name}' shape={self.shape} dtype={self.dtype.name}"
        if type(self._handle) is not EagerTensor or _is_tracing():
            return text + ">"
        is_empty = getattr(self._cell, "array", True) is None
        value = "<uninitialized>" if is_empty else self._now()._shown(True)
        return f"{text}, numpy={value}>"


give_operators(Variable)
