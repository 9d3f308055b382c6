"""Users' own immutable values, which functions, branches, loops and maps take apart as tensors."""

from __future__ import annotations

import abc
import inspect
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import tenfold as tf
from tenfold.api._wrappers import COMPOSITES, USERS_TYPES
from tenfold.frontend import nest
from tenfold.frontend.specs import Mismatch, TensorSpec, TypeSpec, composite_spec


def _converted(value: Any, kind: Any, is_spec: bool) -> Any:
    """A field's value as its annotation asks. In a spec, specs stand for tensors."""
    origin, items = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        for item in items:
            try:
                return _converted(value, item, is_spec)
            except TypeError:
                pass
    elif origin is tuple and isinstance(value, tuple | list):
        items = items[:1] * len(value) if items[1:] == (...,) else items
        if len(items) == len(value):
            return tuple(_converted(x, k, is_spec) for x, k in zip(value, items, strict=True))
    elif origin is Mapping and isinstance(value, Mapping):
        return {key: _converted(x, items[1], is_spec) for key, x in value.items()}
    elif is_spec and isinstance(value, TypeSpec):
        return value
    elif kind in _CONVERSIONS and not (is_spec and kind is tf.Tensor):
        try:
            return _CONVERSIONS[kind](value)
        except (TypeError, ValueError):
            pass
    elif origin is None and isinstance(value, kind):
        return value
    raise TypeError(f"expected {getattr(kind, '__name__', kind)!r}, got {type(value).__name__!r}")


_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    tf.Tensor: tf.convert_to_tensor,
    tf.TensorShape: tf.TensorShape,
    tf.DType: tf.as_dtype,
}


class _Built(abc.ABCMeta):
    """Converts the fields once `__init__` has set them, and then freezes them."""

    def __call__(cls: Any, *args: Any, **kwargs: Any) -> Any:
        made: Any = object.__new__(cls)
        vars(made)["_is_open"] = True
        made.__init__(*args, **kwargs)
        del vars(made)["_is_open"]
        for name, kind in made._annotations().items():
            if not hasattr(made, name) or (name not in vars(made) and name not in made._defaults()):
                raise ValueError(f"{cls.__name__} lacks a value for its field {name}")
            try:
                vars(made)[name] = _converted(getattr(made, name), kind, isinstance(made, TypeSpec))
            except TypeError as problem:
                raise TypeError(f"{name}: {problem}") from None
        made.__validate__()
        return made


class _Record(metaclass=_Built):
    value_type: Any  # the class that declares the fields

    @classmethod
    def _annotations(cls) -> dict[str, Any]:
        if "_hints" not in vars(cls):
            hints = typing.get_type_hints(cls.value_type)
            cls._hints = {k: v for k, v in hints.items() if k not in ("value_type", "Spec")}  # type: ignore[attr-defined]
        return vars(cls)["_hints"]

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        owner = cls.value_type
        return {name: getattr(owner, name) for name in cls._annotations() if hasattr(owner, name)}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        signature = inspect.Signature([inspect.Parameter(x, kind) for x in self._annotations()])
        given = self._defaults() | signature.bind_partial(*args, **kwargs).arguments
        vars(self).update(signature.bind(**given).arguments)

    def __validate__(self) -> None:
        """A subclass may check its fields here."""

    @property
    def _fields_by_name(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in self._annotations()}

    @property
    def _in_order(self) -> list[Any]:
        return list(self._fields_by_name.values())

    @classmethod
    def _holding(cls, values: list[Any]) -> Any:
        made = object.__new__(cls)
        vars(made).update(zip(cls._annotations(), values, strict=True))
        return made

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name.startswith("_") or ("_is_open" in vars(self) and name in self._annotations())):
            raise AttributeError(f"Cannot mutate `{name}`: a {type(self).__name__} is immutable.")
        vars(self)[name] = value

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in self._fields_by_name.items())
        return f"{type(self).__qualname__}({fields})"


def _spec_of(leaf: Any) -> Any:
    if isinstance(leaf, tf.Tensor):
        return TensorSpec.from_tensor(leaf)
    return composite_spec(leaf) or leaf


class ExtensionTypeSpec(_Record, TypeSpec):
    """The base of each extension type's `Spec`, whose fields have specs in place of tensors."""

    keeps_shape = False
    shape, dtype = tf.TensorShape(None), tf.variant  # unless it has such fields or properties

    def _specs(self) -> list[TypeSpec]:
        return [x for x in nest.flatten(self._in_order) if isinstance(x, TypeSpec)]

    def _with(self, kind: Any, make: Callable[[TypeSpec], Any]) -> Any:
        fields = self._in_order
        return kind._holding(
            nest.map_leaves(lambda x: make(x) if isinstance(x, TypeSpec) else x, fields)
        )

    @property
    def outline(self) -> Any:
        """The fields without their shapes."""
        return self._with(type(self), lambda x: (type(x), x.dtype, x.outline))._fields_by_name

    def _pairs(self, other: Any) -> list[tuple[TypeSpec, Any]] | None:
        """Each inner spec with what a value or a spec has in its place, if the rest is alike."""
        spec = getattr(other, "_type_spec", other)
        if type(spec) is not type(self) or spec.outline != self.outline:
            return None
        pairs = zip(*(nest.flatten(x._in_order) for x in (self, other)), strict=True)
        return [(own, theirs) for own, theirs in pairs if isinstance(own, TypeSpec)]

    def components(self) -> list[TensorSpec]:
        return [part for spec in self._specs() for part in spec.components()]

    def split(self, value: Any, convert: bool) -> list[Any]:
        if (pairs := self._pairs(value)) is None:
            raise Mismatch(f"expected {self!r:.200}, but got {value!r:.200}")
        return [part for spec, item in pairs for part in spec.split(item, convert)]

    def join(self, tensors: Iterator[Any]) -> Any:
        return self._with(self.value_type, lambda spec: spec.join(tensors))

    def family(self) -> tuple[Any, ...]:
        return (self,)

    def covering(self, other: Any) -> Any:
        others = iter(other._specs())
        return self._with(type(self), lambda spec: spec.covering(next(others)))

    def is_subtype_of(self, other: Any) -> bool:
        pairs = self._pairs(other)
        return pairs is not None and all(own.is_subtype_of(theirs) for own, theirs in pairs)

    def is_compatible_with(self, other: Any) -> bool:
        pairs = self._pairs(other)
        return pairs is not None and all(own.is_compatible_with(theirs) for own, theirs in pairs)

    def batched_parts(self, value: Any) -> list[Any]:
        if not issubclass(self.value_type, BatchableExtensionType):
            return super().batched_parts(value)
        if (pairs := self._pairs(value)) is None:
            raise Mismatch(f"expected {self!r:.200}, but got {value!r:.200}")
        return [
            part
            for spec, item in pairs
            for part in (spec.batched_parts(item) if isinstance(item, _Record) else [item])
        ]

    def from_batched_parts(self, parts: list[Any]) -> Any:
        rest = iter(parts)

        def take(spec: TypeSpec) -> Any:
            if not isinstance(spec, ExtensionTypeSpec):
                return next(rest)
            return spec.from_batched_parts([next(rest) for _ in spec.batched_parts(spec)])

        made = self._with(type(self) if isinstance(parts[0], TypeSpec) else self.value_type, take)
        if self._annotations().get("shape") is tf.TensorShape:  # it gains or loses the same axis
            ranks: list[Any] = [x.shape.rank for x in (self, parts[0], self.batched_parts(self)[0])]
            if None not in ranks:
                vars(made)["shape"] = parts[0].shape[: ranks[0] + ranks[1] - ranks[2]]
        return made

    def __eq__(self, other: Any) -> bool:
        return type(other) is type(self) and other._fields_by_name == self._fields_by_name

    def __hash__(self) -> int:
        return hash(tuple(self._specs()))


class ExtensionType(_Record):
    """A subclass annotates its fields, and gets a constructor, equality and a `Spec`."""

    Spec: Any

    def __init_subclass__(cls) -> None:
        own = vars(cls).get("Spec")
        inherited = getattr(super(cls, cls), "Spec", ExtensionTypeSpec)
        names = {"value_type": cls, "__qualname__": f"{cls.__qualname__}.Spec"}
        cls.value_type = cls
        cls.Spec = _Built("Spec", (own, inherited) if own else (inherited,), names)
        if not USERS_TYPES.isdisjoint(cls.__bases__):
            cls._hand_on()

    @classmethod
    def _hand_on(cls) -> None:
        """From now on the `tf.*` functions look for a user's handler of this type."""
        COMPOSITES.add(cls)
        USERS_TYPES.add(cls)

    @property
    def _type_spec(self) -> ExtensionTypeSpec:
        return self.Spec._holding(nest.map_leaves(_spec_of, self._in_order))

    def __eq__(self, other: Any) -> Any:
        if not isinstance(other, ExtensionType) or not self._type_spec.is_compatible_with(other):
            return False
        checks = []
        for x, y in zip(*(tf.nest.flatten(each, True) for each in (self, other)), strict=True):
            checks.append(tf.raw_ops.Equal(x=x, y=y, incompatible_shape_error=False))
            sizes = {"x": tf.shape(x), "y": tf.shape(y)}
            checks.append(tf.raw_ops.Equal(**sizes, incompatible_shape_error=False))
        return tf.reduce_all([tf.reduce_all(check) for check in checks] or [True])

    def __ne__(self, other: Any) -> Any:
        same = self == other
        return not same if isinstance(same, bool) else ~same


class BatchableExtensionType(ExtensionType):
    """An extension type whose rows are the rows of its tensors, so that `map_fn` takes it."""
