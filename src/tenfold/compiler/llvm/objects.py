"""Where CPython and NumPy keep things, for generated code that is handed their objects."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tenfold.compiler.llvm.builder import Builder, Reg, literal

TYPE, SIZE, CHARACTERS = object.__basicsize__ - 8, object.__basicsize__, bytes.__basicsize__ - 1
DATA, RANK, SHAPE, DTYPE, FLAGS = (object.__basicsize__ + n for n in (0, 8, 16, 40, 48))
_IS_DENSE = 1
_OBJECT = re.compile(r"@object\.(\d+)")


def address_of(thing: Any) -> Reg:
    """For code that the object outlives, and whose module goes through `relocatable`."""
    return Reg(f"@object.{id(thing)}", "ptr")


def relocatable(module: str) -> tuple[str, dict[str, int]]:
    """The module as it is in any process, and the addresses of the objects that it imports."""
    found = dict.fromkeys(_OBJECT.findall(module))
    names = {address: f"object{number}" for number, address in enumerate(found)}
    lines = [f"@{name} = external global i8" for name in names.values()]
    text = "\n".join([*lines, _OBJECT.sub(lambda match: f"@{names[match[1]]}", module)])
    return text, {name: int(address) for address, name in names.items()}


def field(b: Builder, item: Reg, offset: int, element: str = "ptr") -> Reg:
    return b.load(b.offset(item, offset), element)


def argument(b: Builder, position: int) -> Reg:
    return field(b, Reg("%arguments", "ptr"), 8 * position)


def guard(b: Builder, kinds: Sequence[Any]) -> None:
    """Writes the body of a function that calls `run` given these kinds, or else gives None."""

    def expect(x: Reg, wanted: Reg) -> None:
        with b.when(b.compare("icmp ne", x, wanted)):
            b.call("Py_IncRef", "void", address_of(None))
            b.line(f"ret {address_of(None)}\n{b.fresh('unreached')}:")

    expect(Reg("%count", "i64"), b.index(len(kinds)))
    for position, kind in enumerate(kinds):
        item = argument(b, position)
        if kind in (int, float, bytes):
            found = field(b, item, TYPE)
            is_bool = b.compare("icmp eq", found, address_of(bool))
            expect(b.select(is_bool, address_of(int), found), address_of(kind))
        elif callable(kind):
            expect(item, address_of(kind))
        else:
            expect(field(b, item, TYPE), address_of(np.ndarray))
            expect(field(b, item, DTYPE), address_of(kind[0]))
            expect(field(b, item, RANK, "i32"), literal(kind[1], "i32"))
            expect(b.binary("and", field(b, item, FLAGS, "i32"), _IS_DENSE), literal(1, "i32"))
    given = Reg("%self", "ptr"), Reg("%arguments", "ptr"), Reg("%count", "i64")
    b.line(f"ret {b.call(Reg('@run', 'ptr'), 'ptr', *given)}")
