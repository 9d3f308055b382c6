"""The resources behind lookup tables."""

import math
import threading
from collections.abc import Iterator
from functools import reduce
from itertools import chain, count, repeat
from typing import Any

import numpy as np

from tenfold.base import dtypes, errors
from tenfold.base.dtypes import DType
from tenfold.base.forking import renewed
from tenfold.ops import _hashes
from tenfold.ops._index import Index, finding_pays
from tenfold.ops._strings import shown

Shape = tuple[int, ...]


def _items(x: np.ndarray, shape: Shape) -> list[Any]:
    """The elements of `x`, or tuples of them if each item has a `shape`."""
    if not shape:
        return x.ravel().tolist()
    count = math.prod(x.shape[: x.ndim - len(shape)])
    return list(map(tuple, x.reshape(count, math.prod(shape)).tolist()))


class Table:
    """A mutable table. `rows` has each key's place in an array of values. Row 0 is for defaults."""

    _lock = renewed(threading.RLock())  # shared, so that a table can be pickled

    def __init__(
        self, key_dtype: DType, value_dtype: DType, value_shape: Shape = (), key_shape: Shape = ()
    ) -> None:
        if not (key_dtype.is_integer or key_dtype is dtypes.string):
            raise ValueError(f"keys must be integers or strings, not {key_dtype.name}")
        if not value_dtype.is_numpy_compatible:
            raise errors.UnimplementedError.of(f"a table cannot hold {value_dtype.name} values")
        self.key_dtype = key_dtype
        self.value_dtype = value_dtype
        self.key_shape = key_shape
        self.value_shape = value_shape
        self._clear()

    def _clear(self) -> None:
        self.rows: dict[Any, int] = {}
        self._values = np.empty((1, *self.value_shape), self.value_dtype.numpy)
        self._unused: list[int] = []  # rows of keys that were removed
        self._end = 1  # of the rows that were ever used
        self._changed()

    def _changed(self) -> None:
        self._index: tuple[Index, np.ndarray] | None = None
        self._asked = 0  # keys, since the last change to them

    def _shape_for(self, keys: np.ndarray) -> Shape:
        """The shape of the values of these keys."""
        batch = keys.shape[: keys.ndim - len(self.key_shape)]
        if batch + self.key_shape != keys.shape:
            raise ValueError(f"keys {list(keys.shape)} must end in {list(self.key_shape)}")
        return batch + self.value_shape

    def _checked(self, keys: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The values, one in each row."""
        if values.shape != (shape := self._shape_for(keys)):
            raise ValueError(f"values must have shape {list(shape)}, not {list(values.shape)}")
        return values.reshape(
            math.prod(shape[: len(shape) - len(self.value_shape)]), *self.value_shape
        )

    def _rows_of(self, keys: np.ndarray) -> np.ndarray:
        """A vector, with 0 for what is absent. An index is built once it would have paid."""
        self._asked += keys.size
        if not self.key_shape and self._asked > len(self.rows) > 0 and finding_pays(keys.size):
            if self._index is None:
                known = Index(np.fromiter(self.rows, keys.dtype), slots_each=4)
                self._index = known, np.fromiter(chain([0], self.rows.values()), np.int64)
            return self._index[0].find(keys.ravel(), self._index[1])
        items = _items(keys, self.key_shape)
        return np.fromiter(map(self.rows.get, items, repeat(0)), np.int64, len(items))

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        shape = self._shape_for(keys)
        if default.shape not in (self.value_shape, shape):
            raise ValueError(
                f"default_value must have shape {list(self.value_shape)} or {list(shape)}, "
                f"not {list(default.shape)}"
            )
        with self._lock:
            if is_shared := default.shape == self.value_shape:
                self._values[0, ...] = default
            found = self._values.take(rows := self._rows_of(keys), 0)
        if not is_shared:
            found[rows == 0] = default.reshape(found.shape)[rows == 0]
        return found.reshape(shape)

    def _free_rows(self, wanted: int) -> Iterator[int]:
        reused = [self._unused.pop() for _ in range(min(wanted, len(self._unused)))]
        first, self._end = self._end, self._end + wanted - len(reused)
        if self._end > len(self._values):
            self._values = np.resize(self._values, (first + self._end, *self.value_shape))
        return chain(reused, range(first, self._end))

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        """Keys appear only once their values are there, whatever interrupts this."""
        values, added = self._checked(keys, values), dict[Any, int]()
        with self._lock:
            rows = self._rows_of(keys)
            if np.count_nonzero(are_new := rows == 0):
                items = _items(keys.reshape(len(rows), *self.key_shape)[are_new], self.key_shape)
                new = dict.fromkeys(items)
                added = dict(zip(new, self._free_rows(len(new)), strict=True))
                rows[are_new] = list(map(added.__getitem__, items))
                self._changed()
            self._values[rows] = values
            self.rows.update(added)

    def remove(self, keys: np.ndarray) -> None:
        self._shape_for(keys)
        with self._lock:
            self._changed()
            self._unused += filter(
                None, map(self.rows.pop, _items(keys, self.key_shape), repeat(0))
            )

    def restore(self, keys: np.ndarray, values: np.ndarray) -> None:
        self._checked(keys, values)
        with self._lock:
            self._clear()
            self.insert(keys, values)

    def export(self) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            keys = np.array(list(self.rows), self.key_dtype.numpy)
            return keys, self._values.take(np.fromiter(self.rows.values(), np.int64), 0)


class StaticTable(Table):
    """A table that is filled once. It is never empty after that."""

    def restore(self, keys: np.ndarray, values: np.ndarray) -> None:
        values, items = self._checked(keys, values), keys.ravel().tolist()
        if not items:
            raise ValueError("a table cannot be initialized with no keys")
        if self.rows:
            if len(items) != len(self.rows):  # TensorFlow compares no more than the sizes.
                raise errors.FailedPreconditionError.of("the table already holds different data")
            return
        rows = dict(zip(items, count(1)))
        values = np.concatenate([values[:1], values])
        for row, key in enumerate(items if len(rows) < len(items) else (), 1):
            if row != rows[key] and (own := values.item(row)) != (last := values.item(rows[key])):
                raise errors.FailedPreconditionError.of(
                    f"the key {shown(key)} has two values, {shown(own)} and {shown(last)}"
                )
        self._values, self.rows = values, rows

    def find(self, keys: np.ndarray, default: np.ndarray) -> np.ndarray:
        if not self.rows:
            raise errors.FailedPreconditionError.of("Table not initialized.")
        return super().find(keys, default)

    def export(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.rows:
            raise errors.AbortedError.of("the table is not initialized")
        return super().export()

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        raise errors.UnimplementedError.of("keys cannot be inserted into a static table")

    def remove(self, keys: np.ndarray) -> None:
        raise errors.UnimplementedError.of("keys cannot be removed from a static table")


class DenseTable(Table):
    """Checkpoints hold this table as TensorFlow's hash buckets, so `export` lays them out.

    `reserved` has the key that marks an empty bucket, and any that marks a deleted one.
    """

    def __init__(
        self,
        key_dtype: DType,
        value_dtype: DType,
        value_shape: Shape,
        reserved: tuple[np.ndarray, ...],
        buckets: int,
        max_load: float,
    ) -> None:
        super().__init__(key_dtype, value_dtype, value_shape, reserved[0].shape)
        if len(value_shape) > 1 or len(self.key_shape) > 1 or reserved[-1].shape != self.key_shape:
            raise ValueError(
                "values must be scalars or vectors, and reserved keys too, of one shape"
            )
        self.reserved = reserved
        if len(reserved) > 1 and np.array_equal(reserved[0], reserved[1]):
            raise ValueError("empty_key and deleted_key must differ")
        if not 0 < max_load < 1:
            raise ValueError(f"max_load_factor must be between 0 and 1, but is {max_load}")
        self.max_load = max_load
        self.buckets = _bucket_count(buckets)

    def _are_reserved(self, keys: np.ndarray) -> np.ndarray:
        rows = keys.reshape(-1, math.prod(self.key_shape))
        return reduce(np.logical_or, [(rows == key).all(1) for key in self.reserved])

    def _shape_for(self, keys: np.ndarray) -> Shape:
        shape = super()._shape_for(keys)
        if np.count_nonzero(self._are_reserved(keys)):
            raise ValueError("empty_key and deleted_key cannot be used as keys")
        return shape

    def insert(self, keys: np.ndarray, values: np.ndarray) -> None:
        with self._lock:
            most = len(self.rows) + keys.size // math.prod(self.key_shape)
            super().insert(keys, values)
            while most > self.buckets * self.max_load:
                self.buckets *= 2

    def restore(self, keys: np.ndarray, values: np.ndarray) -> None:
        buckets = _bucket_count(len(keys) if keys.ndim else 0)
        keys = keys.reshape(buckets, *self.key_shape)
        values, kept = values.reshape(buckets, *self.value_shape), ~self._are_reserved(keys)
        with self._lock:
            super().restore(keys[kept], values[kept])
            self.buckets = buckets

    def export(self) -> tuple[np.ndarray, np.ndarray]:
        with self._lock:
            (found, held), buckets = super().export(), self.buckets
        found = found.reshape(-1, math.prod(self.key_shape))
        taken: dict[int, None] = {}
        for place in self._key_hashes(found).tolist():
            probes = 0
            while (place := (place + probes) % buckets) in taken:
                probes += 1
            taken[place] = None
        keys = np.empty((buckets, found.shape[1]), found.dtype)
        keys[:] = self.reserved[0]
        keys[list(taken)] = found
        width, blank = math.prod(self.value_shape), b"" if self.value_dtype is dtypes.string else 0
        values = np.full((buckets, width), blank, self.value_dtype.numpy)
        values[list(taken)] = held.reshape(len(held), width)
        return keys, values

    def _key_hashes(self, keys: np.ndarray) -> np.ndarray:
        if self.key_dtype is dtypes.string:
            parts = _hashes.murmur_hashes(keys).reshape(keys.shape)
        else:
            parts = keys.astype(np.uint64)
        if keys.shape[1] == 1:
            return parts[:, 0]
        hashes = np.zeros(len(keys), np.uint64)
        for part in parts.T:
            hashes ^= part + 0x9E3779B97F4A7800 + (hashes << 10) + (hashes >> 4)
        return hashes


def _bucket_count(size: int) -> int:
    if size < 4 or size & (size - 1):
        raise ValueError(f"the number of buckets is {size}, but must be a power of 2 from 4 up")
    return size
