"""Variables that are found by name, within scopes."""

from __future__ import annotations

import enum
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from inspect import signature
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs, initial_values
from tenfold.api.compat.v1.graphs import GraphKeys
from tenfold.core.graph import get_default_graph, outermost_graph
from tenfold.frontend.graph_variable import make_variable, outside_functions


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


class _AnyVariable(type):
    def __instancecheck__(cls, instance: Any) -> bool:
        return isinstance(instance, tf.Variable)


class Variable(metaclass=_AnyVariable):
    """Makes a `tf.Variable`, and in a graph adds it to `collections`."""

    def __new__(
        cls,
        initial_value: Any = None,
        trainable: bool | None = None,
        collections: Any = None,
        validate_shape: bool = True,
        caching_device: Any = None,
        name: str | None = None,
        *,
        dtype: Any = None,
        expected_shape: Any = None,
        constraint: Any = None,
        use_resource: bool | None = None,
        synchronization: Any = tf.VariableSynchronization.AUTO,
        aggregation: Any = tf.VariableAggregation.NONE,
        shape: Any = None,
    ) -> Any:
        options = dtype, constraint, shape, collections, synchronization, aggregation
        return make_variable(initial_value, trainable, validate_shape, name, *options)


@dataclass
class VariableScope:
    """A prefix for the names of variables, and defaults for `get_variable`."""

    reuse: Any = False
    name: str = ""
    initializer: Any = None
    regularizer: Any = None
    custom_getter: Any = None
    dtype: Any = tf.float32
    constraint: Any = None
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        self.dtype = dtype

    def set_custom_getter(self, custom_getter: Any) -> None:
        self.custom_getter = custom_getter

    def get_collection(self, name: str) -> list[Any]:
        return graphs.get_collection(name, f"{self.name}/")

    def global_variables(self) -> list[Any]:
        return graphs.global_variables(f"{self.name}/")

    def trainable_variables(self) -> list[Any]:
        return graphs.trainable_variables(f"{self.name}/")

    def _within(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


@dataclass
class _Store:
    scope: VariableScope = field(default_factory=VariableScope)
    variables: dict[str, Any] = field(default_factory=dict)
    opened: Counter[str] = field(default_factory=Counter)


def _store() -> _Store:
    return vars(outermost_graph() or get_default_graph()).setdefault("_variable_store", _Store())


def get_variable_scope() -> VariableScope:
    """The innermost scope."""
    return _store().scope


def _chained(inner: Any, outer: Any) -> Any:
    if inner is None or outer is None:
        return inner or outer
    return lambda getter, *args, **kwargs: inner(partial(outer, getter), *args, **kwargs)


@contextmanager
def variable_scope(
    name_or_scope: Any,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    *,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> Iterator[VariableScope]:
    """Opens a scope, by name or again. With only `default_name`, the name is made unique."""
    store = _store()
    outer, opened = store.scope, store.opened.copy()
    if name_or_scope is None:
        if default_name is None:
            raise TypeError("variable_scope needs a name or a default_name")
        names = (f"{default_name}_{n}" if n else default_name for n in itertools.count())
        name_or_scope = next(name for name in names if not opened[outer._within(name)])
    if is_reopened := isinstance(name_or_scope, VariableScope):
        scope, label = replace(name_or_scope), name_or_scope.name.rpartition("/")[2]
    else:
        scope, label = replace(outer, name=outer._within(name_or_scope)), name_or_scope
    given = {"initializer": initializer, "regularizer": regularizer, "constraint": constraint}
    given |= {"dtype": dtype, "reuse": reuse or None}
    vars(scope).update({key: value for key, value in given.items() if value is not None})
    scope.custom_getter = _chained(custom_getter, scope.custom_getter)
    with tf.name_scope(label) if label and auxiliary_name_scope else nullcontext("") as prefix:
        if not is_reopened:
            scope.original_name_scope = prefix
        store.scope = scope
        store.opened[scope.name] += 1
        try:
            yield scope
        finally:
            # Default names start again when a scope is next opened, so that reuse finds them.
            inner = f"{scope.name}/"
            kept = {name: n for name, n in store.opened.items() if not name.startswith(inner)}
            store.scope, store.opened = outer, opened if is_reopened else Counter(kept)


def _first_value(name: str, shape: Any, dtype: Any, initializer: Any) -> Any:
    if initializer is None:
        is_float = dtype.is_floating
        initializer = (
            initial_values.glorot_uniform_initializer if is_float else tf.zeros_initializer
        )
    if isinstance(initializer, type):
        initializer = initializer()
    if not callable(initializer):
        if shape.rank is not None:
            raise ValueError("If initializer is a constant, do not specify shape.")
        return initializer
    if shape.is_fully_defined():
        whole = (
            {"partition_info": None}
            if "partition_info" in signature(initializer).parameters
            else {}
        )
        return partial(initializer, shape.as_list(), dtype=dtype, **whole)
    if hasattr(initializer, "get_config"):
        raise ValueError(f"The new variable {name} needs a fully defined shape, not {shape}")
    return initializer


def _found_or_made(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    **options: Any,
) -> Any:
    shape, dtype, known = tf.TensorShape(shape), tf.as_dtype(dtype), _store().variables
    if hasattr(initializer, "shape"):
        dtype = tf.as_dtype(initializer.dtype)
    with outside_functions() as graph:
        if graph is not None and (found := known.get(name)) is not None:
            if not reuse:
                raise ValueError(f"Variable {name} already exists. Did you mean to set reuse=True?")
            if not shape.is_compatible_with(found.shape) or dtype != found.dtype:
                raise ValueError(f"Cannot share {found!r} as a {dtype.name} of shape {shape}")
            return found
        if graph is not None and reuse is True:
            raise ValueError(f"Variable {name} does not exist, or is not from tf.get_variable().")
        with tf.name_scope(""):
            value = _first_value(name, shape, dtype, initializer)
            variable = make_variable(value, name=name, **options)
            if graph is None:
                return variable
            with tf.name_scope(f"{name}/Regularizer/"):
                if regularizer is not None and (loss := regularizer(variable)) is not None:
                    graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return known.setdefault(name, variable)


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    *,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = tf.VariableSynchronization.AUTO,
    aggregation: Any = tf.VariableAggregation.NONE,
) -> Any:
    """The scope's variable of this name: a new one or, if the scope reuses, the one that it has."""
    scope = get_variable_scope()
    getter = custom_getter or scope.custom_getter
    return (partial(getter, _found_or_made) if getter else _found_or_made)(
        name=scope._within(name),
        shape=shape,
        dtype=dtype or scope.dtype,
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=regularizer or scope.regularizer,
        reuse=scope.reuse,
        trainable=trainable,
        collections=collections,
        validate_shape=validate_shape,
        constraint=constraint or scope.constraint,
        synchronization=synchronization,
        aggregation=aggregation,
    )


def get_local_variable(name: str, *args: Any, collections: Any = None, **kwargs: Any) -> Any:
    """`get_variable`, for one that is neither trained nor saved."""
    kwargs |= {"trainable": False, "collections": [*(collections or ()), GraphKeys.LOCAL_VARIABLES]}
    return get_variable(name, *args, **kwargs)


def assign(
    ref: Any, value: Any, validate_shape: Any = None, use_locking: Any = None, name: Any = None
) -> Any:
    """Replaces a variable's value, and gives the new one."""
    return ref.assign(value, name=name)


def assign_add(ref: Any, value: Any, use_locking: Any = None, name: Any = None) -> Any:
    """Adds to a variable, and gives the new value."""
    return ref.assign_add(value, name=name)


def assign_sub(ref: Any, value: Any, use_locking: Any = None, name: Any = None) -> Any:
    """Subtracts from a variable, and gives the new value."""
    return ref.assign_sub(value, name=name)


def _scatter(method: str) -> Callable[..., Any]:
    def scatter(
        ref: Any, indices: Any, updates: Any, use_locking: Any = None, name: Any = None
    ) -> Any:
        """Changes rows of a variable, and gives the new value."""
        if "_nd_" in method:
            return getattr(ref, method)(indices, updates, name=name)
        return getattr(ref, method)(tf.IndexedSlices(updates, indices), name=name)

    return scatter


scatter_update, scatter_add, scatter_sub, scatter_mul, scatter_div, scatter_max, scatter_min = (
    _scatter(f"scatter_{kind}") for kind in ("update", "add", "sub", "mul", "div", "max", "min")
)
scatter_nd_update, scatter_nd_add, scatter_nd_sub = (
    _scatter(f"scatter_nd_{kind}") for kind in ("update", "add", "sub")
)


def is_variable_initialized(variable: Any) -> Any:
    """Whether it has a value."""
    return variable.is_initialized()


def report_uninitialized_variables(var_list: Any = None, name: str | None = None) -> Any:
    """The names of the variables that have no value."""
    if var_list is None:
        var_list = graphs.global_variables() + graphs.local_variables()
    names = tf.constant([variable.op.name for variable in var_list], tf.string)
    if not var_list:
        return names
    return tf.boolean_mask(names, ~tf.stack([v.is_initialized() for v in var_list]), name=name)
