"""What readers share: the model's inputs as a row has them, and blocks of rows."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.cli.arrays import Arrays
from tenfold.cli.batch import BadData

FAULTS = ValueError, OverflowError, errors.InvalidArgumentError, errors.DataLossError


class Input(NamedTuple):
    name: str
    dtype: DType
    declared: tuple[int | None, ...] | None  # None if even the rank is open
    has_batch_axis: bool = True

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """Of one row."""
        return None if self.declared is None else self.declared[self.has_batch_axis :]

    @property
    def is_text(self) -> bool:
        return self.dtype is dtypes.string

    def __str__(self) -> str:
        shape = "of any shape" if self.declared is None else self.declared
        return f"the input {self.name!r} ({self.dtype.name} {shape})"

    def shaped(self, values: np.ndarray) -> np.ndarray:
        """Rows that are flat, or else already of the right shape."""
        given, wanted = values.shape[1:], self.shape
        if wanted is None:
            return values
        if len(given) == len(wanted):
            if all(size in (None, found) for size, found in zip(wanted, given, strict=True)):
                return values
        elif len(given) <= 1 and wanted.count(None) <= 1:
            count, known = math.prod(given), math.prod(size or 1 for size in wanted)
            if count == known or (None in wanted and not count % known):
                return values.reshape(len(values), *(size or count // known for size in wanted))
        raise ValueError(f"{self} takes rows of shape {wanted}, not {given}")

    def cast(self, numbers: np.ndarray) -> np.ndarray:
        """Floats are rounded. Any other change to a value is an error."""
        with np.errstate(over="ignore", invalid="ignore"):
            if self.dtype.is_floating or self.dtype.is_complex:
                numbers = numbers.astype(float, copy=False)
                result = numbers.astype(self.dtype.numpy)
                is_lost = np.isfinite(numbers) & ~np.isfinite(result)
            else:
                result = numbers.astype(self.dtype.numpy)
                is_lost = result != numbers
        if is_lost.any():
            raise ValueError(f"{self} cannot hold {numbers[is_lost][0]}")
        return result


@dataclass
class Rows:
    """`numbers` count a file's rows, and `lines` find them in it. A file that is a row has 0s."""

    files: np.ndarray
    numbers: np.ndarray
    lines: np.ndarray
    values: Arrays

    @classmethod
    def of(cls, file: Any, lines: Sequence[int], values: Arrays) -> Rows:
        files = np.empty(len(lines), object)
        files.fill(file)
        return cls(files, np.zeros(len(lines), np.int64), np.asarray(lines, np.int64), values)

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        if len(parts) == 1:
            return parts[0]
        places = zip(*((part.files, part.numbers, part.lines) for part in parts), strict=True)
        files, numbers, lines = map(np.concatenate, places)
        values = {key: np.concatenate([x.values[key] for x in parts]) for key in parts[0].values}
        return cls(files, numbers, lines, values)

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, part: Any) -> Rows:
        values = {name: array[part] for name, array in self.values.items()}
        return Rows(self.files[part], self.numbers[part], self.lines[part], values)

    @property
    def layout(self) -> dict[str, Any]:
        """Rows can share a batch if these are equal."""
        return {name: (array.dtype, array.shape[1:]) for name, array in self.values.items()}


class File(NamedTuple):
    path: str
    name: str  # in the output
    unit: str  # what `Rows.lines` count

    def fault(self, line: int, problem: object) -> BadData:
        return BadData(f"{self.path}{f', {self.unit} {line}' if line else ''}: {problem}")


def converted(
    file: File, lines: Sequence[int], items: Any, convert: Callable[[Any], Arrays]
) -> Iterator[Rows]:
    """The items at once if they can be. Halving finds the one at fault, or parts of one shape."""
    if not len(items):
        return
    try:
        values = convert(items)
    except FAULTS as problem:
        if len(items) == 1:
            raise file.fault(lines[0], problem) from None
    else:
        yield Rows.of(file, lines, values)
        return
    for half in slice(len(items) // 2), slice(len(items) // 2, None):
        yield from converted(file, lines[half], items[half], convert)


def batches(blocks: Iterable[Rows], size_for: Callable[[Rows], int]) -> Iterator[Rows]:
    """The same rows in order. A batch is short only before a change of shape, or at the end."""
    held: list[Rows] = []
    count = size = 0
    for block in blocks:
        if held and block.layout != held[0].layout:
            yield Rows.joined(held)
            held, count = [], 0
        if not held:
            size = size_for(block)
        held.append(block)
        if (count := count + len(block)) >= size:
            rows, count = Rows.joined(held), count % size
            yield from (rows[at : at + size] for at in range(0, len(rows) - count, size))
            held = [rows[-count:]] if count else []
    if held:
        yield Rows.joined(held)


def folded(name: str) -> str:
    """What is left of a name however it is typed, and whether or not it is a tensor's."""
    words = unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split()
    return " ".join(words).removesuffix(":0")


def find(name: str, among: Sequence[str]) -> int | None:
    """The place of the name as it is spelled, or else as it is folded."""
    for form in str.strip, folded:
        wanted = form(name)
        places = [place for place, each in enumerate(among) if form(each) == wanted]
        if len(places) > 1:
            raise ValueError(f"{name!r} is there {len(places)} times: rename all but one")
        if places:
            return places[0]
    return None


def named(inputs: Sequence[Input], keys: Sequence[str], noun: str) -> list[str]:
    """The key of each input."""
    found = []
    for each in inputs:
        if (place := find(each.name, keys)) is None:
            raise ValueError(f"there is no {noun} for {each}, only {list(keys)!s:.300}")
        found.append(keys[place])
    if len(set(found)) < len(found):
        raise ValueError(f"each of {[x.name for x in inputs]} needs a {noun} spelled just so")
    return found
