"""Loop nests: what one kernel computes, said for one element and for no particular device."""

from __future__ import annotations

import copy
import itertools
import math
from collections.abc import Container, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

from tenfold.compiler.elements import (
    LOCATE,
    Access,
    Buffer,
    Indices,
    Reader,
    Start,
    View,
    accesses,
    clamped,
    load,
)
from tenfold.compiler.indices import (
    Index,
    Quotient,
    Remainder,
    Variable,
    dense_strides,
    of,
    ravel,
    reshape_indices,
    unravel,
)
from tenfold.prims import elementwise as e
from tenfold.prims.ir import Shape, Value, constant, parameter
from tenfold.prims.movement import reshaped, transposed
from tenfold.prims.program import walk


class Store(NamedTuple):
    access: Access
    value: Value
    condition: Value | None = None
    update: Value | None = None  # for a combining store, what `value` combines with the old element
    others: tuple[Store, ...] = ()  # plain stores that are made with this one


def unreshaped(value: Value) -> Value:
    return unreshaped(value.inputs[0]) if value.primitive is reshaped else value


def variables(name: str, extents: Sequence[int]) -> Indices:
    return tuple(of(Variable(f"{name}{axis}", extent)) for axis, extent in enumerate(extents))


class Nest:
    """Writes `root` to `view`, as these loops. Their iterations over `shape` are independent:

        for at in shape:
            accumulator = identity of combine
            for along in serial:
                accumulator = combine(accumulator, term(at, along))
                each(at, along)
            last(at)

    `path` leads from an anchor, such as a reduction, through its epilogue to the root. A nest
    with no path copies or computes the root element by element.
    """

    serial: Shape = ()
    combine: Any = None

    def __init__(
        self,
        root: Value,
        view: View,
        views: Mapping[Value, View],
        path: Sequence[Value] = (),
        copies: bool = False,
    ) -> None:
        self.root, self.view, self.path, self.copies = root, view, path, copies
        self.anchor = path[0] if path else root
        self.shape = self.anchor.shape
        self.accumulator = parameter(self.anchor.dtype, ())
        self.reader = Reader(views, {self.anchor: self.accumulator} if path else {})
        self.riders: Sequence[Value] = ()
        self.stored = {root: view}

    def carry(self, riders: Sequence[Value], wanted: Container[Value]) -> None:
        """Also computes `riders`, each at the root's place. Only what is `wanted` is stored."""
        self.riders = riders
        self.stored = {x: self.reader.views[x] for x in (self.root, *riders) if x in wanted}

    @property
    def written(self) -> list[Buffer]:
        return [view.buffer for view in self.stored.values()]

    def term(self, at: Indices, along: Indices) -> Value | None:
        return None

    def each(self, at: Indices, along: Indices) -> Store | None:
        return None

    def last(self, at: Indices) -> Store | None:
        for before, after in zip(self.path, self.path[1:], strict=False):
            if after.primitive is transposed:
                at = tuple(at[axis] for axis in after.params["perm"])
            elif after.shape != before.shape:
                at = reshape_indices(at, before.shape, after.shape)
        element = (self.reader.read if self.copies else self.reader.compute)(self.root, at)
        elements, places = {self.root: element}, {self.root: at}
        reader = Reader(self.reader.views, elements)
        for rider in self.riders:
            places[rider] = reshape_indices(at, self.root.shape, rider.shape)
            elements[rider] = reader.compute(rider, places[rider])
        first, *others = [Store(view.at(places[x]), elements[x]) for x, view in self.stored.items()]
        return first._replace(others=tuple(others))

    def absolute(self, at: Indices) -> Indices:
        """From indices into `shape` to those that the methods above take. Only a part's differ."""
        return at

    def part(self, first: Index, axes: int, shape: Shape) -> Nest:
        """A stretch of this `shape` from the `first` position of the leading `axes`, flattened."""

        def absolute(at: Indices) -> Indices:
            flat = first + ravel(at[: len(shape)], shape)
            return unravel(flat, self.shape[:axes]) + at[len(shape) :]

        part = copy.copy(self)
        vars(part).update(shape=shape + self.shape[axes:], absolute=absolute, _probed=self._probed)
        return part

    def dense_view(self, value: Value) -> View:
        """Of an operand that the device asked to have in memory."""
        return replace(self.reader.views[unreshaped(value)], strides=dense_strides(value.shape))

    @property
    def identity(self) -> Value:
        return constant(self.combine.identity(self.accumulator.dtype), self.accumulator.dtype)

    def probe(self, at: Indices, along: Indices) -> tuple[list[Value], list[Access]]:
        """The scalars that one iteration computes, and all that it reads and writes."""
        stores = [s for s in (self.each(at, along), self.last(at)) if s is not None]
        stores += [other for store in stores for other in store.others]
        scalars = [self.term(at, along), *(x for s in stores for x in (s.value, s.condition))]
        computed = [scalar for scalar in scalars if scalar is not None]
        return computed, [store.access for store in stores] + accesses(computed)

    @cached_property
    def _probed(self) -> tuple[list[Value], list[Access]]:
        return self.probe(variables("i", self.shape), variables("s", self.serial))

    @property
    def scalars(self) -> list[Value]:
        return self._probed[0]

    @property
    def touched(self) -> list[Access]:
        return self._probed[1]

    @property
    def read(self) -> list[Value]:
        """The scalars that it computes, a template's operands among them."""
        return [*self.scalars, *self._operands()]

    @property
    def starts(self) -> list[Start]:
        return list(dict.fromkeys(access.view.start for access in self.touched))

    def _operands(self) -> list[Value]:
        """The elements that a device's own template reads."""
        return []

    def signature(self) -> Hashable:
        """Equal for nests that differ only in their `starts`, and so can share their code."""
        roots = self.read
        starts, scalars = {start: i for i, start in enumerate(self.starts)}, walk(roots)
        numbers = {scalar: number for number, scalar in enumerate(scalars)}

        def described(scalar: Value) -> Hashable:
            if scalar.array is not None:
                return scalar.dtype, scalar.array.tobytes()
            position = scalar.params["index"] if scalar.primitive is LOCATE else None
            return scalar.primitive, scalar.dtype, position, *map(numbers.get, scalar.inputs)

        fixed = self.anchor.params.values() if type(self) is not Nest else ()
        operands = [x.shape for x in self.anchor.inputs] if type(self) is not Nest else ()
        return (
            *(type(self), self.anchor.dtype, self.shape, self.serial, *fixed, *operands),
            *map(described, scalars),
            *map(numbers.get, roots),
            *((starts[x.view.start], x.view.dtype, x.index) for x in self.touched),
        )

    @property
    def buffers(self) -> list[Buffer]:
        return list(dict.fromkeys(access.view.buffer for access in self.touched))

    def simplest_loops(self) -> tuple[list[int], list[int]]:
        """Extents that cover `shape` and `serial` in the same order, with the plainest indices.

        An axis is split where a reshape divides it, and axes that are contiguous in every access
        are merged.
        """
        loops = [n for n in self.shape if n > 1], [n for n in self.serial if n > 1]
        while True:
            names = [variables(name, extents) for name, extents in zip("is", loops, strict=True)]
            at = self.absolute(reshape_indices(names[0], loops[0], self.shape))
            along = reshape_indices(names[1], loops[1], self.serial)
            indices = [access.index for access in self.probe(at, along)[1]]
            axes = [[next(iter(index.terms)) for index in group] for group in names]
            if not any(_split_one(*pair, indices) for pair in zip(loops, axes, strict=True)):
                return _merged(loops[0], axes[0], indices), _merged(loops[1], axes[1], indices)


def _split_one(extents: list[int], axes: Sequence[Any], indices: Sequence[Index]) -> bool:
    for atom in (atom for index in indices for atom in index.atoms()):
        if isinstance(atom, Quotient | Remainder):
            for position, axis in enumerate(axes):
                inner, rest = divmod(atom.divisor, atom.operand.terms.get(axis) or math.inf)
                if not rest and 1 < inner < axis.extent and axis.extent % inner == 0:
                    extents[position : position + 1] = axis.extent // int(inner), int(inner)
                    return True
    return False


def _merged(extents: list[int], axes: Sequence[Any], indices: Sequence[Index]) -> list[int]:
    tangled = {
        variable
        for index in indices
        for atom in index.terms
        if not isinstance(atom, Variable)
        for variable in atom.variables
    }
    merged = extents[:1]
    for outer, inner in itertools.pairwise(axes):
        if not {outer, inner} & tangled and all(
            index.terms.get(outer, 0) == index.terms.get(inner, 0) * inner.extent
            for index in indices
        ):
            merged[-1] *= inner.extent
        else:
            merged.append(inner.extent)
    return merged


def _interleaved(at: Indices, along: Indices, axes: Sequence[int]) -> Indices:
    kept, taken = iter(at), iter(along)
    return tuple(next(taken if axis in axes else kept) for axis in range(len(at) + len(along)))


class Reduction(Nest):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.axes, self.combine = self.anchor.params["axes"], self.anchor.params["combine"]
        self.serial = tuple(self.anchor.inputs[0].shape[axis] for axis in self.axes)

    def term(self, at: Indices, along: Indices) -> Value:
        return self.reader.read(self.anchor.inputs[0], _interleaved(at, along, self.axes))


class Scan(Nest):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.axis, self.combine = self.root.params["axis"], self.root.params["combine"]
        self.serial = (self.shape[self.axis],)
        self.shape = self.shape[: self.axis] + self.shape[self.axis + 1 :]

    def term(self, at: Indices, along: Indices) -> Value:
        return self.reader.read(self.root.inputs[0], _interleaved(at, along, [self.axis]))

    def each(self, at: Indices, along: Indices) -> Store:
        return Store(self.view.at(_interleaved(at, along, [self.axis])), self.accumulator)

    def last(self, at: Indices) -> None:
        return None


class Scatter(Nest):
    """Applies the updates to a view that already holds the operand. Indices may repeat."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        _, updates, *indices = self.root.inputs
        self.axis = self.root.params["axis"]
        self.shape = self.root.shape[: self.axis] + self.root.shape[self.axis + len(indices) :]
        self.serial = updates.shape[self.axis :][: updates.rank - len(self.shape)]
        # Threads may share the first axis of distinct positions, if vectors have another.
        is_wide = math.prod(self.shape[self.axis :]) > 1 and math.prod(self.serial[1:]) > 1
        self.is_shared = self.root.params["distinct"] and not self.axis and is_wide
        if self.is_shared:
            self.shape, self.serial = self.serial[:1] + self.shape, self.serial[1:]

    def each(self, at: Indices, along: Indices) -> Store:
        _, updates, *indices = self.root.inputs
        if self.is_shared:
            at, along = at[1:], at[:1] + along
        before, after = at[: self.axis], at[self.axis :]
        chosen, inside = [], constant(True)
        for index, size in zip(indices, self.root.shape[self.axis :], strict=False):
            position = self.reader.operand(index, along)
            wide = e.convert(position, "int64")
            inside = inside & (wide >= 0) & (wide < size)
            chosen.append(clamped(position, size))
        access = self.view.at((*before, *chosen, *after))
        update = self.reader.read(updates, (*before, *along, *after))
        if (combine := self.root.params["combine"]) is None:
            return Store(access, update, inside)
        return Store(access, combine(load(access, changing=True), update), inside, update)

    def last(self, at: Indices) -> None:
        return None


class Siblings(Nest):
    """Fills a concatenation of equal parts, an element of each at once, so they share work."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.shape = self.root.inputs[0].shape

    def last(self, at: Indices) -> Store:
        axis, stores = self.root.params["axis"], []
        for position, part in enumerate(self.root.inputs):
            place = (*at[:axis], at[axis] + position * part.shape[axis], *at[axis + 1 :])
            stores.append(Store(self.view.at(place), self.reader.read(part, at)))
        return stores[0]._replace(others=tuple(stores[1:]))


class Border(Nest):
    """Fills the `slabs` of a pad that lie around its operand. Only the CPU stores pads."""

    def __init__(self, root: Value, view: View, slabs: Sequence[Nest]) -> None:
        super().__init__(root, view, {})
        self.slabs = slabs

    def probe(self, at: Indices, along: Indices) -> tuple[list[Value], list[Access]]:
        probes = [slab._probed for slab in self.slabs]
        return [x for scalars, _ in probes for x in scalars], [
            x for _, found in probes for x in found
        ]


class Contraction(Nest):
    """A device's own template computes the anchor from its operands, and `last` does the rest."""

    def _operands(self, at: Indices = ()) -> list[Value]:
        """Of a product of matrices, the result at `at` needs one row of the left and one matrix."""
        shared = (at[:2], at[:1]) if len(at) == 3 else ((), ())
        return [
            self.reader.read(x, own + variables("operand", x.shape)[len(own) :])
            for x, own in zip(self.anchor.inputs, shared, strict=True)
        ]

    def probe(self, at: Indices, along: Indices) -> tuple[list[Value], list[Access]]:
        scalars, touched = super().probe(at, along)
        return scalars, touched + accesses(self._operands(at))
