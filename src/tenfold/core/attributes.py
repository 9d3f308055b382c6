"""Op attributes: how they are declared, checked, and read from and written to `AttrValue`."""

from __future__ import annotations

import operator
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tenfold.base import dtypes, protos, tensor_protos
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape

REQUIRED: Any = object()


class Func:
    """Declares a function attribute. A lowering receives it as a callable on values."""


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def as_bytes(text: str) -> bytes:
    """The bytes of a string attribute, which need not be UTF-8."""
    return text.encode(errors="surrogateescape")


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"expected a bool, not {value!r}")
    return bool(value)


def _integer(value: Any) -> int:
    """TensorFlow takes floats too, such as the `size / 2` of programs from Python 2."""
    return int(value) if isinstance(value, float | np.floating) else operator.index(value)


def _same(value: Any) -> Any:
    return value


@dataclass(frozen=True)
class AttrKind:
    name: str  # as in an OpDef
    field: str  # of AttrValue
    accept: Callable[[Any], Any]  # from what a caller passes
    decode: Callable[[Any], Any] = _same
    encode: Callable[[Any], Any] = _same


KINDS: dict[type, AttrKind] = {
    int: AttrKind("int", "i", _integer),
    float: AttrKind("float", "f", lambda value: float(np.float32(value))),
    bool: AttrKind("bool", "b", _boolean),
    str: AttrKind("string", "s", _text, _text, as_bytes),
    DType: AttrKind(
        "type", "type", dtypes.as_dtype, dtypes.from_enum, lambda dtype: dtype.as_datatype_enum
    ),
    TensorShape: AttrKind("shape", "shape", TensorShape, TensorShape, TensorShape.as_proto),
    np.ndarray: AttrKind(
        "tensor",
        "tensor",
        lambda value: value if isinstance(value, np.ndarray) else tensor_protos.to_array(value),
        tensor_protos.to_array,
        tensor_protos.from_array,
    ),
    Func: AttrKind("func", "func", _same, encode=lambda f: protos.NameAttrList(name=f.name)),
}


@dataclass(frozen=True)
class Attr:
    kind: AttrKind
    is_list: bool = False
    fallback: Any = REQUIRED
    allowed: tuple[Any, ...] = ()  # empty: anything

    def default(self, value: Any) -> Attr:
        return replace(self, fallback=None if value is None else self.accept(value))

    def listed(self) -> Attr:
        return replace(self, is_list=True)

    def __or__(self, other: Attr) -> Attr:
        return replace(self, allowed=tuple(dict.fromkeys(self.allowed + other.allowed)))

    def accept(self, value: Any) -> Any:
        """A caller's value in the form that lowerings get: lists are tuples, strings are `str`."""
        return tuple(map(self.kind.accept, value)) if self.is_list else self.kind.accept(value)

    def check(self, name: str, value: Any) -> None:
        for item in (value if self.is_list else (value,)) if self.allowed else ():
            if item not in self.allowed:
                shown = [getattr(each, "name", each) for each in (item, *self.allowed)]
                raise ValueError(
                    f"the attribute {name} is {shown[0]!r}, but must be one of "
                    + ", ".join(map(str, shown[1:]))
                )

    def decode(self, proto: Any) -> Any:
        if self.is_list:
            return tuple(map(self.kind.decode, getattr(proto.list, self.kind.field)))
        if proto.WhichOneof("value") != self.kind.field:
            raise ValueError(f"expected a {self.kind.name}, not {proto!s:.80}")
        return self.kind.decode(getattr(proto, self.kind.field))

    def encode(self, value: Any) -> Any:
        if self.is_list:
            return protos.AttrValue(list={self.kind.field: list(map(self.kind.encode, value))})
        return protos.AttrValue(**{self.kind.field: self.kind.encode(value)})


def attribute(spec: Any) -> Attr:
    """A type (`int`, `list[int]`, `Func`) declares a required attribute, a value its default."""
    if isinstance(spec, Attr):
        return spec
    if typing.get_origin(spec) is list:
        return attribute(*typing.get_args(spec)).listed()
    if isinstance(spec, type):
        return Attr(KINDS[spec])
    if isinstance(spec, list):
        return attribute(type(spec[0])).listed().default(spec)
    return attribute(type(spec)).default(spec)


def empty_list(kind: type) -> Attr:
    """A list attribute whose default is empty."""
    return attribute(kind).listed().default([])


def one_of(*allowed: str | DType) -> Attr:
    """A required string or type attribute with these values. `.default(…)` makes it optional."""
    return Attr(KINDS[type(allowed[0])], allowed=allowed)


ANY = attribute(DType)
BOOL = one_of(dtypes.bool)
STRING = one_of(dtypes.string)
SIGNED = one_of(dtypes.int8, dtypes.int16, dtypes.int32, dtypes.int64)
UNSIGNED = one_of(dtypes.uint8, dtypes.uint16, dtypes.uint32, dtypes.uint64)
INTEGERS = SIGNED | UNSIGNED
INDEX = one_of(dtypes.int32, dtypes.int64)
FLOATS = one_of(dtypes.bfloat16, dtypes.float16, dtypes.float32, dtypes.float64)
COMPLEX = one_of(dtypes.complex64, dtypes.complex128)
INEXACT = FLOATS | COMPLEX
REALS = FLOATS | INTEGERS
NUMBERS = REALS | COMPLEX
INDEX32 = INDEX.default(dtypes.int32)
INDEX64 = INDEX.default(dtypes.int64)
