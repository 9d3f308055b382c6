"""Python's numbers, operators and mathematical functions, for the translator.

Integers have 64 bits and wrap around; `>>`, `//` and `%` take them as unsigned. Code that must
agree with Python masks before those. Arithmetic on float32 and constants is float32, and any other
on floats is float64. Floats may be divided by zero, as NumPy's may.
"""

from __future__ import annotations

import ast
import math
from typing import Any, NamedTuple

import numpy as np

from tenfold.compiler.llvm.builder import Builder, Reg, element_type, is_literal, literal

_OPERATORS: dict[type, tuple[str, str]] = {  # for integers, and for floats
    ast.Add: ("add", "fadd"),
    ast.Sub: ("sub", "fsub"),
    ast.Mult: ("mul", "fmul"),
    ast.Div: ("", "fdiv"),
    ast.FloorDiv: ("udiv", ""),
    ast.Mod: ("urem", ""),
    ast.BitAnd: ("and", ""),
    ast.BitOr: ("or", ""),
    ast.BitXor: ("xor", ""),
    ast.LShift: ("shl", ""),
    ast.RShift: ("lshr", ""),
    ast.Eq: ("icmp eq", "fcmp oeq"),
    ast.NotEq: ("icmp ne", "fcmp une"),
    ast.Lt: ("icmp slt", "fcmp olt"),
    ast.LtE: ("icmp sle", "fcmp ole"),
    ast.Gt: ("icmp sgt", "fcmp ogt"),
    ast.GtE: ("icmp sge", "fcmp oge"),
}
_EXACT: dict[Any, str] = {np.floor: "floor", np.ceil: "ceil", np.rint: "rint", np.sqrt: "sqrt"}
_IN_LIBM = math.exp, math.log, math.log1p, math.sin, math.cos, math.pow, math.sqrt, math.lgamma
FLOATS = "float", "double"


class Complex(NamedTuple):
    real: Reg
    imag: Reg


class _Plain(Builder):
    """Leaves each instruction where it is written, and its improvement to LLVM."""

    def pure(self, text: str, element: str, lanes: int, *operands: Reg, floor: int = 0) -> Reg:
        return self.emit(text, element, lanes)


class Scalars:
    """Whatever would raise in Python goes to the block `failed`."""

    def __init__(self) -> None:
        self.b = _Plain()

    def _unless(self, condition: Reg, target: str) -> None:
        following = self.b.fresh("next")
        self.b.line(f"br {condition}, label %{following}, label %{target}\n{following}:")

    def _require(self, comparison: str, x: Reg, y: Any) -> None:
        self._unless(self.b.compare(comparison, x, y), "failed")

    def _number(self, value: Any) -> Any:
        """Constants as registers."""
        if isinstance(value, float):
            return literal(value, "double")
        if isinstance(value, int):
            return literal((value + 2**63) % 2**64 - 2**63, "i64")
        return tuple(map(self._number, value)) if type(value) is tuple else value

    def _float(self, x: Reg, element: str = "double") -> Reg:
        kind = "sitofp" if x.element == "i64" else "fpext" if element == "double" else "fptrunc"
        return self.b.cast(kind, x, element)

    def _alike(self, x: Reg, y: Reg) -> tuple[Reg, Reg]:
        """As floats of one precision."""
        strong = {each.element for each in (x, y) if not is_literal(each)} - {"i64"}
        element = "float" if strong == {"float"} else "double"
        return self._float(x, element), self._float(y, element)

    def _apply(self, op: ast.AST, x: Any, y: Any) -> Any:
        b, (x, y) = self.b, self._number((x, y))
        if isinstance(x, Complex) or isinstance(y, Complex):
            return self._apply_complex(op, x, y)
        if is_float := x.element in FLOATS or y.element in FLOATS or isinstance(op, ast.Div):
            x, y = self._alike(x, y)
        name = _OPERATORS[type(op)][is_float]
        if name in ("udiv", "urem"):
            self._require("icmp ne", y, 0)
        elif name in ("shl", "lshr"):
            self._require("icmp ult", y, 64)
        return b.cast("zext", b.compare(name, x, y), "i64") if " " in name else b.binary(name, x, y)

    def _complex(self, x: Any) -> Complex:
        return x if isinstance(x, Complex) else Complex(x, literal(0, x.element))

    def _apply_complex(self, op: ast.AST, x: Any, y: Any) -> Any:
        apply, times = self._apply, ast.Mult()
        if isinstance(op, ast.Mult | ast.Div) and isinstance(y, Reg):
            return Complex(apply(op, x.real, y), apply(op, x.imag, y))
        (a, b), (c, d) = self._complex(x), self._complex(y)
        match op:
            case ast.Add() | ast.Sub():
                return Complex(apply(op, a, c), apply(op, b, d))
            case ast.Eq():
                return apply(ast.BitAnd(), apply(op, a, c), apply(op, b, d))
            case ast.Mult():
                real = apply(ast.Sub(), apply(op, a, c), apply(op, b, d))
                return Complex(real, apply(ast.Add(), apply(op, a, d), apply(op, b, c)))
        assert isinstance(op, ast.Div)
        size = self._math(abs, y)  # by which it divides twice, since its square could overflow
        return apply(op, apply(times, x, apply(op, Complex(c, apply(times, d, -1)), size)), size)

    def _load(self, address: Reg, dtype: np.dtype) -> Any:
        if dtype.kind == "c":
            places = [self.b.offset(address, at) for at in (0, dtype.itemsize // 2)]
            return Complex(*[self._load(place, np.finfo(dtype).dtype) for place in places])
        x = self.b.load(address, element_type(dtype))
        return x if dtype.kind == "f" else self.b.resize(x, "i64", dtype.kind == "i")

    def _save(self, x: Any, address: Reg, dtype: np.dtype) -> None:
        if dtype.kind == "c":
            for part, at in zip(self._complex(x), (0, dtype.itemsize // 2), strict=True):
                self._save(part, self.b.offset(address, at), np.finfo(dtype).dtype)
        elif dtype.kind == "f":
            self.b.store(self._float(x, element_type(dtype)), address)
        else:
            self.b.store(self.b.cast("trunc", x, element_type(dtype)), address)

    def _math(self, function: Any, x: Any, *others: Reg) -> Any:
        """The result, or None for any other function."""
        b = self.b
        if function is complex:
            return Complex(*map(self._float, (x, *others)))
        if function is abs and isinstance(x, Complex):
            return self._float(b.call("hypot", "double", *map(self._float, x)), x.real.element)
        if function is np.add or function is np.multiply:
            return self._apply(ast.Add() if function is np.add else ast.Mult(), x, *others)
        if function is np.maximum or function is np.minimum:
            result = self._math(max if function is np.maximum else min, x, *others)
            if x.element not in FLOATS:
                return result
            # All ones is a NaN. To select one would become a branch or a masked store.
            bits = "i32" if result.element == "float" else "i64"
            ones = b.cast("sext", b.compare("fcmp uno", *self._alike(x, *others)), bits)
            return b.cast(
                "bitcast", b.binary("or", b.cast("bitcast", result, bits), ones), result.element
            )
        if function is min or function is max:
            if x.element == others[0].element == "i64":
                return b.intrinsic(f"s{function.__name__}", x, *others)
            x, y = self._alike(x, *others)
            return b.select(b.compare("fcmp olt" if function is min else "fcmp ogt", y, x), y, x)
        if function is abs:
            return b.intrinsic("fabs", x)
        if function in (float, np.float64, np.float32):
            return self._float(x, "float" if function is np.float32 else "double")
        if function is int:
            if x.element in FLOATS:
                self._require("fcmp olt", b.intrinsic("fabs", x), 2.0**63)
            return b.cast("fptosi", x, "i64")
        if function in _EXACT:
            return b.intrinsic(_EXACT[function], x)
        if function not in _IN_LIBM:
            return None
        operands = [self._float(each) for each in (x, *others)]
        result = b.call(function.__name__, "double", *operands)
        # Python raises if finite numbers give one that is not.
        is_fine = b.compare("fcmp olt", b.intrinsic("fabs", result), math.inf)
        for each in operands:
            is_fine = b.binary(
                "or", is_fine, b.compare("fcmp ueq", b.intrinsic("fabs", each), math.inf)
            )
        self._unless(is_fine, "failed")
        return result
