"""Integer expressions for positions in tensors, simplified with the ranges of their variables.

An index is a constant plus multiples of atoms. Reshapes bring in quotients and remainders, which
mostly cancel again; what is left shows whether an access is contiguous.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

_REMEMBERED = 1 << 12


class Atom:
    """A term that is not a sum. Atoms with the same `key` are equal."""

    def __init__(self, key: str, high: int, variables: frozenset[Variable]) -> None:
        self.key = key
        self.high = high  # atoms lie in [0, high]
        self.variables = variables

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def evaluate(self, values: Mapping[Variable, int]) -> int:
        raise NotImplementedError


class Variable(Atom):
    def __init__(self, name: str, extent: int) -> None:
        super().__init__(f"{name}<{extent}", extent - 1, frozenset())
        self.extent = extent
        self.variables = frozenset([self])

    def evaluate(self, values: Mapping[Variable, int]) -> int:
        return values[self]


class Quotient(Atom):
    def __init__(self, operand: Index, divisor: int) -> None:
        super().__init__(f"({operand})/{divisor}", operand.high // divisor, operand.variables)
        self.operand, self.divisor = operand, divisor

    def evaluate(self, values: Mapping[Variable, int]) -> int:
        return self.operand.evaluate(values) // self.divisor


class Remainder(Atom):
    def __init__(self, operand: Index, divisor: int) -> None:
        super().__init__(f"({operand})%{divisor}", divisor - 1, operand.variables)
        self.operand, self.divisor = operand, divisor

    def evaluate(self, values: Mapping[Variable, int]) -> int:
        return self.operand.evaluate(values) % self.divisor


class Computed(Atom):
    """An integer scalar, clamped to [0, extent). This is what keeps data inside its tensor."""

    def __init__(self, scalar: Any, extent: int, variables: frozenset[Variable]) -> None:
        super().__init__(f"[{scalar.serial}<{extent}]", extent - 1, variables)
        self.scalar = scalar


class Index:
    __slots__ = ("constant", "high", "key", "low", "terms")

    def __init__(self, constant: int = 0, terms: Mapping[Atom, int] | None = None) -> None:
        self.constant = self.low = self.high = constant
        self.terms: dict[Atom, int] = {}
        self.key = str(constant)
        for atom, factor in sorted(terms.items(), key=lambda term: term[0].key) if terms else ():
            if factor and atom.high:
                self.terms[atom] = factor
                self.key += f"{factor:+}*{atom.key}"
                self.low += min(factor * atom.high, 0)
                self.high += max(factor * atom.high, 0)

    def __repr__(self) -> str:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Index) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    @property
    def variables(self) -> frozenset[Variable]:
        return frozenset().union(*[atom.variables for atom in self.terms])

    def evaluate(self, values: Mapping[Variable, int]) -> int:
        return self.constant + sum(k * atom.evaluate(values) for atom, k in self.terms.items())

    def atoms(self) -> Iterable[Atom]:
        """Its atoms, with those inside quotients and remainders."""
        for atom in self.terms:
            yield atom
            if isinstance(atom, Quotient | Remainder):
                yield from atom.operand.atoms()

    def __add__(self, other: Index | int) -> Index:
        if isinstance(other, int):
            return Index(self.constant + other, self.terms) if other else self
        return weighted_sum([self, other], [1, 1])

    def __mul__(self, factor: int) -> Index:
        return self if factor == 1 else weighted_sum([self], [factor])

    def _split(self, divisor: int) -> tuple[Index, Index]:
        """q and r with `self == q * divisor + r` and r ≥ 0, where q takes all that divides."""
        whole = {atom: k // divisor for atom, k in self.terms.items() if k % divisor == 0}
        rest = {atom: k for atom, k in self.terms.items() if k % divisor}
        shift = (self.constant + sum(k * atom.high for atom, k in rest.items() if k < 0)) // divisor
        return Index(shift, whole), Index(self.constant - shift * divisor, rest)

    def _alone(self) -> Atom | None:
        if self.constant == 0 and list(self.terms.values()) == [1]:
            return next(iter(self.terms))
        return None

    @lru_cache(_REMEMBERED)  # noqa: B019  (indices are small, and equal ones recur)
    def __divmod__(self, divisor: int) -> tuple[Index, Index]:
        whole, rest = self._split(divisor)
        if rest.high < divisor:
            return whole, rest
        # With j < 8, (8 i + j) / 16 is i / 2: a vector's lanes stay together.
        for unit in sorted({math.gcd(k, divisor) for k in rest.terms.values()} - {1}, reverse=True):
            units, part = rest._split(unit)
            if part.high < unit:
                quotient, remainder = divmod(units, divisor // unit)
                return whole + quotient, remainder * unit + part
        atom = rest._alone()
        if isinstance(atom, Remainder) and atom.divisor % divisor == 0:
            quotient, remainder = divmod(atom.operand, divisor)
            return whole + quotient % (atom.divisor // divisor), remainder
        if isinstance(atom, Quotient):
            return whole + atom.operand // (atom.divisor * divisor), of(Remainder(rest, divisor))
        return whole + of(Quotient(rest, divisor)), of(Remainder(rest, divisor))

    def __floordiv__(self, divisor: int) -> Index:
        return divmod(self, divisor)[0]

    def __mod__(self, divisor: int) -> Index:
        return divmod(self, divisor)[1]


ZERO = Index()


def of(atom: Atom) -> Index:
    return Index(0, {atom: 1})


def weighted_sum(indices: Iterable[Index], weights: Iterable[int]) -> Index:
    return _weighted_sum(tuple(indices), tuple(weights))


@lru_cache(_REMEMBERED)
def _weighted_sum(indices: tuple[Index, ...], weights: tuple[int, ...]) -> Index:
    terms: dict[Atom, int] = {}

    def include(index: Index, weight: int) -> int:
        for atom, factor in index.terms.items():
            terms[atom] = terms.get(atom, 0) + factor * weight
        return index.constant * weight

    constant = sum(include(index, weight) for index, weight in zip(indices, weights, strict=True))
    # x % d + d * (x / d) is x again. Each such merge can uncover another.
    merged = True
    while merged:
        merged = False
        for atom, factor in list(terms.items()):
            if factor and isinstance(atom, Remainder):
                quotient = atom.operand // atom.divisor
                weight = factor * atom.divisor
                if all(terms.get(part) == k * weight for part, k in quotient.terms.items()):
                    del terms[atom]
                    constant += include(quotient, -weight) + include(atom.operand, factor)
                    merged = True
                    break
    return Index(constant, terms)


def dense_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def ravel(indices: Sequence[Index], shape: Sequence[int]) -> Index:
    return weighted_sum(indices, dense_strides(shape))


def unravel(flat: Index, shape: Sequence[int]) -> tuple[Index, ...]:
    indices = []
    for axis in reversed(range(len(shape))):
        if math.prod(shape[:axis]) == 1:  # the outermost axis that varies takes all that is left
            indices.append(flat if shape[axis] > 1 else ZERO)
            flat = ZERO
        else:
            flat, index = divmod(flat, shape[axis])
            indices.append(index)
    return tuple(reversed(indices))


def reshape_indices(
    indices: Sequence[Index], source: Sequence[int], target: Sequence[int]
) -> tuple[Index, ...]:
    """The same element's indices in another shape. Only axes that merge or split interact."""
    result: list[Index] = []
    i = j = 0
    while i < len(source) and j < len(target):
        first_i, first_j, left, right = i, j, source[i], target[j]
        i, j = i + 1, j + 1
        while left != right:
            if left < right:
                left, i = left * source[i], i + 1
            else:
                right, j = right * target[j], j + 1
        result += unravel(ravel(indices[first_i:i], source[first_i:i]), target[first_j:j])
    return (*result, *[ZERO] * (len(target) - j))
