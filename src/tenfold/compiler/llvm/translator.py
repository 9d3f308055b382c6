"""Translates a small part of Python to LLVM IR, for loops over irregular data such as text.

`scalars.py` says how numbers behave. A variable keeps the precision of its first value. Vectors and
strings can be indexed and sliced, strings may be equal, and every access is checked. A matrix is a
vector of rows, and `a[i, j]` is an element. Calls to other Python functions are inlined. Whatever
would raise in Python returns -1 instead.

There may be one `bytearray()` at a time, to `clear`, `append` and add to, and store as `bytes`.
"""

from __future__ import annotations

import ast
import builtins
import inspect
import textwrap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from tenfold.compiler.llvm import objects, texts
from tenfold.compiler.llvm.builder import Builder, Reg, literal
from tenfold.compiler.llvm.objects import field
from tenfold.compiler.llvm.scalars import FLOATS, Complex, Scalars
from tenfold.compiler.llvm.texts import BYTES_TYPE, NULL, Buffer

BYTE = np.dtype(np.uint8)
IMPORTS = (
    *texts.IMPORTS,
    "PyEval_RestoreThread",
    "PyEval_SaveThread",
    "PyFloat_AsDouble",
    "PyLong_AsLongLong",
    "PyLong_FromLongLong",
)

_LONG = 1 << 11  # elements, from which other threads may run meanwhile


class Vector(NamedTuple):
    """Elements in memory. A string is one of bytes."""

    start: Reg
    size: Reg
    dtype: np.dtype
    inner: tuple[Reg, ...] = ()  # the shape of a row
    owner: Reg = NULL  # the string that it is a part of


class _Frame(NamedTuple):
    """One call: its variables, each as places that hold registers, and where its loops go on."""

    names: dict[str, Any]
    variables: dict[str, Any]
    loops: list[tuple[str, str]]
    end: str


@cache
def _body(function: Callable[..., Any]) -> list[ast.stmt]:
    return ast.parse(textwrap.dedent(inspect.getsource(function))).body[0].body  # type: ignore[attr-defined]


def _mapped(function: Callable[..., Any], value: Any, *others: Any) -> Any:
    """`function` of each register in a number, a vector or a tuple."""
    if isinstance(value, Reg):
        return function(value, *others)
    if isinstance(value, Vector):
        fields = [(x.start, x.size, x.inner, x.owner) for x in (value, *others)]
        start, size, inner, owner = _mapped(function, *fields)
        return Vector(start, size, value.dtype, inner, owner)
    parts = tuple(_mapped(function, *each) for each in zip(value, *others, strict=True))
    return Complex(*parts) if isinstance(value, Complex) else parts


class Translator(Scalars):
    def __init__(self) -> None:
        super().__init__()
        self._frames: list[_Frame] = []
        self._maker, self._buffer = texts.Maker(self.b), Buffer(self.b)

    def _text(self, item: Reg) -> Vector:
        start = self.b.offset(item, objects.CHARACTERS)
        return Vector(start, field(self.b, item, objects.SIZE, "i64"), BYTE, owner=item)

    def _argument(self, position: int, kind: Any) -> Any:
        b, item = self.b, objects.argument(self.b, position)
        if kind is int:
            return b.call("PyLong_AsLongLong", "i64", item)
        if kind is float:
            return b.call("PyFloat_AsDouble", "double", item)
        if kind is bytes:
            return self._text(item)
        if callable(kind):
            return kind
        (dtype, rank), shape = kind, field(b, item, objects.SHAPE)
        sizes = [b.load(b.offset(shape, axis, "i64"), "i64") for axis in range(rank)]
        # Knowing that no size is negative lets LLVM drop the checks in a loop up to one.
        size, *inner = (b.binary("and", size, 2**63 - 1) for size in sizes)
        return Vector(field(b, item, objects.DATA), size, dtype, tuple(inner))

    def entry_point(self, function: Callable[..., Any], kinds: Sequence[Any]) -> str:
        """A module with the CPython functions `run`, and `checked`, which tests its arguments.

        An array's kind is its dtype and its rank.
        """
        b, arguments = self.b, list(map(self._argument, range(len(kinds)), kinds))
        arrays = [x for x in arguments if isinstance(x, Vector)]
        is_long, thread = literal(0, "i1"), b.alloca("ptr")
        if all(x.dtype.kind != "O" for x in arrays):
            count = self._bytes(arrays[0]._replace(dtype=BYTE), arrays[0].size)
            is_long = b.compare("icmp sge", count, _LONG)
        with b.when(is_long):
            b.store(b.call("PyEval_SaveThread", "ptr"), thread)
        for result in self._inlined(function, arguments), -1:
            self._buffer.free()
            with b.when(is_long):
                b.call("PyEval_RestoreThread", "void", b.load(thread, "ptr"))
            b.line(f"ret {b.call('PyLong_FromLongLong', 'ptr', b.index(result or 0))}")
            b.line("failed:" if result != -1 else "")
        objects.guard(check := Builder(), kinds)
        header = (
            "define ptr @{}(ptr %self, ptr %arguments, i64 %count) noinline nounwind {{\n{}\n}}"
        )
        functions = map(header.format, ["run", "checked"], [b.body(), check.body()])
        return "\n".join([*sorted(b.declarations | check.declarations), *functions])

    # Control

    def _jump(self, target: str, following: str = "") -> None:
        self.b.line(f"br label %{target}\n{following or self.b.fresh('unreached')}:")

    def _truth(self, node: ast.expr) -> Reg:
        x = self._number(self.value(node))
        return self.b.compare("fcmp une" if x.element in FLOATS else "icmp ne", x, 0)

    def _inlined(self, function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
        frame = _Frame(vars(builtins) | function.__globals__, {}, [], self.b.fresh("returned"))
        self._frames.append(frame)
        bound = inspect.signature(function).bind(*arguments)
        bound.apply_defaults()
        for name, value in bound.arguments.items():
            self._set(name, value)
        self._block(_body(function))
        self._jump(frame.end, frame.end)
        result = self._get("return") if "return" in frame.variables else None
        self._frames.pop()
        return result

    def _block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            getattr(self, f"_{type(statement).__name__.lower()}")(statement)

    def _expr(self, node: ast.Expr) -> None:
        self.value(node.value)

    def _raise(self, node: ast.Raise) -> None:
        self._jump("failed")

    def _return(self, node: ast.Return) -> None:
        if node.value is not None:
            self._set("return", self.value(node.value))
        self._jump(self._frames[-1].end)

    def _continue(self, node: ast.Continue) -> None:
        self._jump(self._frames[-1].loops[-1][0])

    def _break(self, node: ast.Break) -> None:
        self._jump(self._frames[-1].loops[-1][1])

    def _choose(
        self, test: ast.expr, then: Callable[[], Any], otherwise: Callable[[], Any]
    ) -> None:
        if isinstance(test, ast.Call) and getattr(test.func, "id", "") == "isinstance":
            is_text = isinstance(self.value(test.args[0]), Vector)
            (then if is_text == (self.value(test.args[1]) is bytes) else otherwise)()
            return
        other, end = self.b.fresh("else"), self.b.fresh("end")
        self._unless(self._truth(test), other)
        then()
        self._jump(end, other)
        otherwise()
        self._jump(end, end)

    def _if(self, node: ast.If) -> None:
        self._choose(node.test, lambda: self._block(node.body), lambda: self._block(node.orelse))

    @contextmanager
    def _looping(self) -> Iterator[str]:
        head, end = self.b.fresh("loop"), self.b.fresh("end")
        self._frames[-1].loops.append((head, end))
        self._jump(head, head)
        yield end
        self._jump(head, end)
        self._frames[-1].loops.pop()

    def _while(self, node: ast.While) -> None:
        with self._looping() as end:
            self._unless(self._truth(node.test), end)
            self._block(node.body)

    def _for(self, node: ast.For) -> None:
        """Over a `range` that goes up."""
        given = [self._number(self.value(x)) for x in node.iter.args]  # type: ignore[attr-defined]
        start, stop, step = [*[0] * (len(given) == 1), *given, 1][:3]
        self._set(counter := self.b.fresh("counter "), start)
        with self._looping() as end:
            self._unless(self.b.compare("icmp slt", count := self._get(counter), stop), end)
            self._set(counter, self.b.binary("add nsw", count, step))
            self._store(node.target, count)
            self._block(node.body)

    # Variables and memory

    def _set(self, name: str, value: Any) -> None:
        if callable(value) or isinstance(value, Buffer):
            self._frames[-1].names[name] = value
            return
        variables, value = self._frames[-1].variables, self._number(value)
        if name not in variables:
            variables[name] = _mapped(
                lambda x: self.b.alloca(x.type)._replace(element=x.type), value
            )

        def store(x: Reg, place: Reg) -> None:
            if place.element in FLOATS:
                x = self._float(x, place.element)
            if x.type != place.element:
                raise TypeError(f"{name} holds {place.element}, and cannot take {x.type}")
            self.b.store(x, place._replace(element="ptr"), 8)

        _mapped(store, value, variables[name])

    def _get(self, name: str) -> Any:
        frame = self._frames[-1]
        if name not in frame.variables:
            return frame.names[name]
        load = self.b.load
        return _mapped(
            lambda x: load(x._replace(element="ptr"), x.element, align=8), frame.variables[name]
        )

    def _address(self, vector: Vector, index: Any) -> Reg:
        return self.b.offset(vector.start, self._bytes(vector, index))

    def _bytes(self, vector: Vector, count: Reg) -> Reg:
        for size in *vector.inner, self.b.index(vector.dtype.itemsize):
            count = self.b.binary("mul", count, size)
        return count

    def _indexed(self, node: ast.Subscript) -> tuple[Vector, Reg]:
        """The vector that the last index picks from, and that index."""
        vector, index = self.value(node.value), self._number(self.value(node.slice))
        *outer, last = index if type(index) is tuple else [index]
        for each in outer:
            vector = self._read(vector, each)
        return vector, last

    def _element(self, vector: Vector, index: Reg) -> Reg:
        self._require("icmp ult", index, vector.size)
        return self._address(vector, index)

    def _read(self, vector: Vector, index: Reg) -> Any:
        b, address, dtype = self.b, self._element(vector, index), vector.dtype
        if vector.inner:
            return Vector(address, vector.inner[0], dtype, vector.inner[1:])
        if dtype.kind == "O":
            text = b.load(address, "ptr")
            self._require("icmp eq", field(b, text, objects.TYPE), BYTES_TYPE)
            return self._text(text)
        return self._load(address, dtype)

    def _write(self, vector: Vector, index: Reg, x: Any) -> None:
        assert not vector.inner
        address, dtype = self._element(vector, index), vector.dtype
        if dtype.kind == "O":
            text = self._maker.made(x.start, x.size, getattr(x, "owner", NULL))
            self._require("icmp ne", text, NULL)
            self._maker.put(text, address)
        else:
            self._save(x, address, dtype)

    def _slice(self, vector: Vector, bounds: ast.Slice) -> Vector:
        """Bounds must not be negative."""
        b = self.b
        ends = [self._number(self.value(x)) if x else None for x in (bounds.lower, bounds.upper)]
        for end in filter(None, ends):
            self._require("icmp sge", end, 0)
        stop = b.intrinsic("smin", ends[1] or vector.size, vector.size)
        start = b.intrinsic("smin", ends[0] or b.index(0), stop)
        return vector._replace(
            start=self._address(vector, start), size=b.binary("sub", stop, start)
        )

    def _extended(self, buffer: Buffer, count: Reg) -> Reg:
        """Where so many more bytes go."""
        has_room, address = buffer.grow(count)
        self._unless(has_room, "failed")
        return address

    def _append(self, buffer: Buffer, byte: Reg) -> None:
        self._require("icmp ult", byte, 256)
        self.b.store(self.b.cast("trunc", byte, "i8"), self._extended(buffer, self.b.index(1)))

    def _store(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            self._set(target.id, value)
        elif isinstance(target, ast.Tuple):
            for part, item in zip(target.elts, value, strict=True):
                self._store(part, item)
        elif isinstance(target.slice, ast.Slice):  # type: ignore[attr-defined]
            part = self.value(target)
            assert part.dtype == value.dtype != object and not part.inner + value.inner
            self._require("icmp eq", part.size, value.size)
            texts.copy(self.b, part.start, value.start, self._bytes(part, part.size))
        else:
            self._write(*self._indexed(target), self._number(value))  # type: ignore[arg-type]

    def _assign(self, node: ast.Assign) -> None:
        value = self.value(node.value)
        for target in node.targets:
            self._store(target, value)

    def _augassign(self, node: ast.AugAssign) -> None:
        """A vector takes a number, a vector that it does not overlap, or their product."""
        b, x = self.b, self.value(node.target)
        if isinstance(x, Buffer):
            more = self.value(node.value)
            assert isinstance(more, Vector) and more.dtype == BYTE
            return texts.copy(b, self._extended(x, more.size), more.start, more.size)
        if not isinstance(x, Vector):
            return self._store(node.target, self._apply(node.op, x, self.value(node.value)))
        match node.value:
            case ast.BinOp(op=ast.Mult()):
                factors = [self.value(node.value.left), self.value(node.value.right)]
            case _:
                factors = [self.value(node.value)]

        def update(old: Any, y: Any, *others: Any) -> Any:
            return self._apply(node.op, old, self._apply(ast.Mult(), y, *others) if others else y)

        self._fill(x, update, [x, *factors])

    def _fill(self, target: Vector, function: Callable[..., Any], operands: list[Any]) -> None:
        """With a function of each element of vectors, and of numbers. It needs no checks inside."""
        b = self.b
        for each in target, *operands:
            if isinstance(each, Vector):
                assert each.dtype.kind != "O" and not each.inner
                self._require("icmp eq", target.size, each.size)
        self._set(counter := b.fresh("counter "), 0)
        with self._looping() as end:
            self._unless(b.compare("icmp slt", count := self._get(counter), target.size), end)
            self._set(counter, b.binary("add nsw", count, 1))
            elements = [
                self._load(self._address(x, count), x.dtype) if isinstance(x, Vector) else x
                for x in operands
            ]
            self._save(function(*elements), self._address(target, count), target.dtype)

    # Expressions

    def _apply(self, op: ast.AST, x: Any, y: Any) -> Any:
        if not isinstance(x, Vector):
            return super()._apply(op, x, y)
        assert isinstance(op, ast.Eq | ast.NotEq) and x.dtype == y.dtype == BYTE
        return super()._apply(op, texts.difference(self.b, x.start, x.size, y.start, y.size), 0)

    def _either(self, test: ast.expr, then: ast.expr, otherwise: ast.expr) -> Any:
        name = self.b.fresh("choice ")
        first, second = (lambda x=x: self._set(name, self.value(x)) for x in (then, otherwise))
        self._choose(test, first, second)
        return self._get(name)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return self._get(node.id)
            case ast.Attribute():
                owner = self.value(node.value)
                is_shape = isinstance(owner, Vector) and node.attr == "shape"
                return (owner.size, *owner.inner) if is_shape else getattr(owner, node.attr)
            case ast.Tuple():
                return tuple(map(self.value, node.elts))
            case ast.BinOp():
                return self._apply(node.op, self.value(node.left), self.value(node.right))
            case ast.UnaryOp(op=ast.USub()):
                x = self.value(node.operand)
                return self._apply(ast.Mult(), x, -1) if isinstance(x, Reg | Complex) else -x
            case ast.UnaryOp(op=ast.Not()):
                return self._apply(ast.Eq(), self.value(node.operand), 0)
            case ast.Compare(ops=[op], comparators=[other]):
                return self._apply(op, self.value(node.left), self.value(other))
            case ast.Compare(ops=[op, *ops], comparators=[other, *others]):
                first = ast.Compare(node.left, [op], [other])
                return self._either(first, ast.Compare(other, ops, others), ast.Constant(0))
            case ast.BoolOp(values=[only]):
                return self.value(only)
            case ast.BoolOp(op=ast.And(), values=[first, *rest]):
                return self._either(first, ast.BoolOp(node.op, rest), ast.Constant(0))
            case ast.BoolOp(op=ast.Or(), values=[first, *rest]):
                return self._either(first, first, ast.BoolOp(node.op, rest))
            case ast.IfExp():
                return self._either(node.test, node.body, node.orelse)
            case ast.Subscript(slice=ast.Slice() as bounds):
                return self._slice(self.value(node.value), bounds)
            case ast.Subscript():
                return self._read(*self._indexed(node))
            case ast.Call(func=ast.Name(id="bytearray"), args=[]):
                self._buffer.clear()
                return self._buffer
            case ast.Call(func=ast.Attribute(value=buffer, attr="append"), args=[byte]):
                return self._append(self.value(buffer), self._number(self.value(byte)))
            case ast.Call(func=ast.Attribute(value=buffer, attr="clear")):
                return self.value(buffer).clear()
            case ast.Call(keywords=[ast.keyword(arg="out", value=out)]):
                ufunc = partial(self._math, self.value(node.func))
                return self._fill(self.value(out), ufunc, list(map(self.value, node.args)))
            case ast.Call(keywords=[]):
                return self._call(self.value(node.func), list(map(self.value, node.args)))
        raise NotImplementedError(f"cannot translate `{ast.unparse(node)}`")

    def _call(self, function: Any, arguments: list[Any]) -> Any:
        b, (x, *others) = self.b, self._number(tuple(arguments))
        if function is len:
            return x.size
        if function is bytes:
            return x
        if (result := self._math(function, x, *others)) is not None:
            return result
        if function.__name__ != "word":
            return self._inlined(function, arguments)
        start, size = [*others, b.index(8)][:2]
        self._require("icmp ule", size, 8)
        self._require("icmp ule", start, x.size)
        self._require("icmp ule", size, b.binary("sub", x.size, start))
        b.store(b.index(0), place := b.alloca("i64"), 8)
        texts.copy(b, place, self._address(x, start), size)
        return b.load(place, "i64", align=8)
