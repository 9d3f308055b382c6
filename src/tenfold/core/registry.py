"""Op declarations. One gives an op's signature, its attributes and what it computes."""

from __future__ import annotations

import copy
import importlib
import itertools
import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.forking import between_forks
from tenfold.core import foreign
from tenfold.core.attributes import ANY, KINDS, REQUIRED, Attr, Func, attribute
from tenfold.core.file_policy import Confinement, Effect

Attrs = Mapping[str, Any]
F = TypeVar("F", bound=Callable[..., Any])

_ARGUMENT = re.compile(r"(\w+): (ref )?(?:(\w*)(\*))?(\w+)")
_ops: dict[str, Op] = {}
_families: dict[str, Path] = {}  # until they have all been imported
# What a declaration may say beside its attributes.
_PROPERTIES: dict[str, Any] = {
    "host": False,
    "stateful": False,
    "effects": (),
    "uses_blas": False,
    "shaped": "",
}


@dataclass(frozen=True)
class Arg:
    """`x: T`, `x: int32`, `x: N*T` (N of one type), `x: *Ts` (of several) or `x: ref T`."""

    name: str
    type: DType | str  # a dtype, or the attribute that holds one or, if `is_mixed`, a list of them
    number: str  # the attribute that counts a list of one type
    is_mixed: bool
    is_ref: bool

    @property
    def is_list(self) -> bool:
        return self.is_mixed or bool(self.number)

    def types(self, attrs: Attrs) -> Sequence[DType]:
        dtype: Any = attrs[self.type] if isinstance(self.type, str) else self.type
        return dtype if self.is_mixed else [dtype] * (attrs[self.number] if self.number else 1)


class Op:
    """`function` takes the inputs by position and, by keyword, the attributes that it names.

    It may also name `context`, for its node's name and resources. It is a lowering from values to
    values or, for a `host` op, a function from arrays to arrays. A `stateful` op runs on every
    call, even when its inputs are constant. What else it touches is in its `effects`. What its
    signature says of shapes is the pattern `shaped`, which `inference/patterns.py` explains.
    """

    confinement: Confinement | None = None
    is_plugin = False
    declared: Any = None  # the OpDef, if a native plugin gave one

    def __init__(
        self,
        name: str,
        signature: str,
        function: Callable[..., Any],
        specs: dict[str, Any],
        *,
        host: bool,
        stateful: bool,
        effects: Sequence[Effect] = (),
        uses_blas: bool = False,
        shaped: str = "",
    ) -> None:
        self.name = name
        self.function = function
        self.host = host
        self.stateful = stateful
        self.effects = effects
        self.shaped = shaped
        self._uses_blas = uses_blas
        self._signature = signature
        self._specs = specs

    def __repr__(self) -> str:
        return f"{self.name}({self._signature})"

    def lowered_by(self, function: Callable[..., Any]) -> Op:
        """An unregistered op with this one's signature and a pure lowering."""
        return Op(self.name, self._signature, function, self._specs, host=False, stateful=False)

    def confined_to(self, confinement: Confinement | None) -> Op:
        """The op as a node from a file has it."""
        # A host op may keep a function to call later, with values that the model chose.
        if not (self.effects or (self.host and self.function_attrs)):
            return self
        confined = copy.copy(self)
        confined.confinement = confinement
        return confined

    def _arguments(self, text: str) -> list[Arg]:
        arguments = []
        for name, ref, number, star, kind in _ARGUMENT.findall(text):
            fixed = None if kind in self._specs else getattr(dtypes, kind, None)
            dtype = fixed if isinstance(fixed, DType) else kind
            arguments.append(Arg(name, dtype, number, bool(star and not number), bool(ref)))
        return arguments

    @cached_property
    def inputs(self) -> list[Arg]:
        return self._arguments(self._signature.partition("->")[0])

    @cached_property
    def outputs(self) -> list[Arg]:
        return self._arguments(self._signature.partition("->")[2])

    @cached_property
    def attrs(self) -> dict[str, Attr]:
        """Those declared, and the counts and unconstrained types that the signature names."""
        attrs = {name: attribute(spec) for name, spec in self._specs.items()}
        for arg in self.inputs + self.outputs:
            if arg.number:
                attrs.setdefault(arg.number, attribute(int))
            if isinstance(arg.type, str):
                attr = attrs.get(arg.type, ANY)
                attrs[arg.type] = attr.listed() if arg.is_mixed else attr
        return attrs

    @cached_property
    def function_attrs(self) -> list[str]:
        return [name for name, attr in self.attrs.items() if attr.kind is KINDS[Func]]

    @cached_property
    def counting_attrs(self) -> set[str]:
        return {arg.number for arg in self.inputs + self.outputs if arg.number}

    @cached_property
    def keywords(self) -> tuple[str, ...]:
        function = self.function
        bound = function.keywords if isinstance(function, partial) else {}
        code = getattr(getattr(function, "func", function), "__code__", None)
        if code is None:
            return ()
        names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount]
        return tuple(name for name in names if name not in bound)

    def complete(self, given: Attrs) -> dict[str, Any]:
        """Every attribute's value, checked, with defaults for those not given."""
        attrs = {}
        for name, attr in self.attrs.items():
            attrs[name] = value = given.get(name, attr.fallback)
            if value is REQUIRED:
                raise ValueError(f"the attribute {name} is missing")
            if attr.allowed and name in given:
                attr.check(name, value)
        return attrs

    def input_types(self, attrs: Attrs) -> list[DType]:
        return [dtype for arg in self.inputs for dtype in arg.types(attrs)]

    def output_types(self, attrs: Attrs) -> list[DType]:
        return [dtype for arg in self.outputs for dtype in arg.types(attrs)]

    def bind(self, attrs: Attrs) -> Callable[..., Sequence[Any]]:
        """The function with these attributes, from a flat list of inputs to one of outputs."""
        if self.confinement is None:
            return self._bind(attrs)
        names = [arg.name for arg in self.inputs]
        places = dict(zip(names, argument_places(self.inputs, attrs), strict=True))
        return self.confinement.guarded(self._bind(attrs), self.effects, places)

    def _bind(self, attrs: Attrs) -> Callable[..., Sequence[Any]]:
        wanted = {name: attrs[name] for name in self.keywords if name in attrs}
        function = partial(self.function, **wanted) if wanted else self.function
        if self._uses_blas:
            function = between_forks(function)
        if not any(arg.is_list for arg in self.inputs + self.outputs):
            if len(self.outputs) == 1:
                return lambda *inputs: (function(*inputs),)
            return lambda *inputs: function(*inputs) or ()
        places = argument_places(self.inputs, attrs)

        def call(*inputs: Any) -> list[Any]:
            flat = list(inputs)
            results = function(*[flat[place] for place in places])
            outputs: list[Any] = []
            grouped = [results] if len(self.outputs) == 1 else results or ()
            for arg, result in zip(self.outputs, grouped, strict=True):
                outputs += result if arg.is_list else [result]
            return outputs

        return call


def argument_places(arguments: Iterable[Arg], attrs: Attrs) -> list[Any]:
    """Where each argument is in the flat list: an index, or a slice if it is a list."""
    places: list[Any] = []
    start = 0
    for arg in arguments:
        end = start + len(arg.types(attrs))
        places.append(slice(start, end) if arg.is_list else start)
        start = end
    return places


def op(names: str, signature: str, /, **attrs: Any) -> Callable[[F], F]:
    """Declares a lowering as one op, or as several whose names are separated by spaces."""
    properties = {key: attrs.pop(key, usual) for key, usual in _PROPERTIES.items()}

    def register(function: F) -> F:
        for name in names.split():
            if name in _ops:
                raise ValueError(f"the op {name} is declared twice")
            add(Op(name, signature, function, attrs, **properties))
        return function

    return register


def host_op(names: str, signature: str, /, **attrs: Any) -> Callable[[F], F]:
    """Declares an op that runs on arrays, between programs. Results take the declared dtypes."""
    return op(names, signature, host=True, **attrs)


def add_families(modules: Mapping[str, Path]) -> None:
    """Names modules that declare ops, with their files. Each is imported only when needed."""
    _families.update(modules)


@cache
def _source(file: Path) -> str:
    return file.read_text("utf-8")


def import_until(name: str, table: Container[str]) -> None:
    """Imports families until one of them has put this op's name in `table`, or none is left."""
    # Importing every family would take as long as the rest of a small model's start. Most
    # ops are spelled out in their declarations, so those files are tried first.
    families, spellings = dict(_families), (f'"{name}"', f'"{name} ', f' {name}"', f" {name} ")
    likely = (x for text in spellings for x, file in families.items() if text in _source(file))
    for family in itertools.chain(likely, families):
        importlib.import_module(family)
        if name in table:
            return
    for family in families:
        _families.pop(family, None)


def add(op: Op) -> None:
    _ops[op.name] = op


def find(name: str) -> Op | None:
    """One of ours or, failing that, of an installed plugin."""
    if (op := _ops.get(name) or find_declared(name)) is not None:
        return op
    from tenfold.base import plugins

    return plugins.find("tenfold.ops", name, _ops)


def get(name: str) -> Op:
    """As `find`, for an op that must be there."""
    if (op := find(name)) is None:
        raise errors.NotFoundError.of(f"Op type not registered '{name}'{foreign.explanation(name)}")
    return op


def find_declared(name: str) -> Op | None:
    if name not in _ops:
        import_until(name, _ops)
    return _ops.get(name)


def all_ops() -> dict[str, Op]:
    for family in list(_families):
        importlib.import_module(family)
    return dict(sorted(_ops.items()))
