"""Rectangular parts of a tensor, as Slice and StridedSlice describe them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from tenfold import prims as p
from tenfold.prims import Shape, ShapeError, Value
from tenfold.prims.indexing import stretch
from tenfold.prims.movement import concatenated, sliced

# The attributes of every op that takes a strided slice.
MASKS: dict[str, Any] = dict.fromkeys(
    ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"], 0
)


class Masks(NamedTuple):
    """Bit `i` of each says how to take item `i` of the index."""

    begin: int
    end: int
    ellipsis: int
    new_axis: int
    shrink: int


@dataclass
class Region:
    """The positions in `ranges`. Along the axes in `offsets`, they start where data says."""

    ranges: list[range]
    offsets: dict[int, Value]
    shape: list[int]  # with axes of 1 dropped and added as the index asks

    def positions(self, axis: int) -> Value:
        taken = self.ranges[axis]
        if axis in self.offsets:
            return p.iota(len(taken), self.offsets[axis].dtype) + self.offsets[axis]
        return p.iota(len(taken), "int64") * taken.step + taken.start

    def read(self, x: Value) -> Value:
        for axis, start in self.offsets.items():
            if (size := len(self.ranges[axis])) == 1:  # passes know this form of `x[t]` in a loop
                x = p.gather(x, self.positions(axis), axis=axis)
            elif size < x.shape[axis]:
                x = stretch(x, start, axis=axis, size=size)
        return p.reshape(sliced(x, ranges=tuple(self.ranges)), self.shape)

    def write(self, x: Value, value: Value) -> Value:
        """`x` with `value`, which is broadcast, in this region."""
        while value.rank > len(self.shape) and value.shape[0] == 1:
            value = value[0]
        block = p.reshape(p.broadcast(value, self.shape), map(len, self.ranges))
        partial = [
            axis
            for axis, size in enumerate(x.shape)
            if self.ranges[axis] != range(size) or axis in self.offsets
        ]
        if not partial:
            return block
        first, last = partial[0], partial[-1]
        grid = [
            p.reshape(self.positions(axis), [block.shape[axis], *[1] * (last - axis)])
            for axis in range(first, last + 1)
        ]
        return p.scatter(x, block, *grid, axis=first)


def items_of(vector: Value) -> list[Any]:
    """Its elements: integers where they are constant, as the 0 of `[i, 0]` is, or else scalars."""
    if vector.array is not None:
        return vector.array.tolist()
    if vector.primitive is concatenated:
        return [item for part in vector.inputs for item in items_of(part)]
    return [vector[position] for position in range(vector.size)]


def fixed(item: int | Value) -> int:
    """An element that decides a shape."""
    return p.scalar(item) if isinstance(item, Value) else item


def strided_region(shape: Shape, begin: Value, end: Value, strides: Value, masks: Masks) -> Region:
    if begin.rank != 1 or not begin.shape == end.shape == strides.shape:
        listed = ", ".join(str(list(each.shape)) for each in (begin, end, strides))
        raise ShapeError(f"begin, end and strides must be vectors of one length, not {listed}")
    if masks.ellipsis.bit_count() > 1:
        raise ShapeError("an index may hold only one ellipsis")
    named = begin.size - ((masks.ellipsis | masks.new_axis) % (1 << begin.size)).bit_count()
    if named > len(shape):
        raise ShapeError(f"an index of {named} axes does not fit the shape {list(shape)}")
    region = Region([], {}, [])

    def take(positions: range) -> None:
        region.ranges.append(positions)
        region.shape.append(len(positions))

    items = zip(items_of(begin), items_of(end), p.ints(strides), strict=True)
    for position, (start, stop, step) in enumerate(items):
        bit, axis = 1 << position, len(region.ranges)
        if masks.ellipsis & bit:
            for size in shape[axis : axis + len(shape) - named]:
                take(range(size))
        elif masks.new_axis & bit:
            region.shape.append(1)
        elif step == 0 or (masks.shrink & bit and step < 0):
            raise ShapeError(f"strides[{position}] cannot be {step}")
        elif masks.shrink & bit:
            _take_one(region, start, shape[axis])
        else:
            start = None if masks.begin & bit else fixed(start)
            stop = None if masks.end & bit else fixed(stop)
            take(range(shape[axis])[start:stop:step])
    for size in shape[len(region.ranges) :]:
        take(range(size))
    return region


def _take_one(region: Region, index: int | Value, size: int) -> None:
    axis = len(region.ranges)
    if isinstance(index, Value):
        index = p.convert(index, "int64")
        region.offsets[axis] = p.select(index < 0, index + size, index)
        p.require_in_range(region.offsets[axis], size)
        region.ranges.append(range(1))
    elif -size <= index < size:
        region.ranges.append(range(index % size, index % size + 1))
    else:
        raise ShapeError(f"slice index {index} of dimension {axis} out of bounds: size is {size}")
