"""State that outlives a call: variables, and the store in which nodes find their resources."""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from tenfold.base import errors
from tenfold.base.dtypes import DType
from tenfold.base.forking import after_fork
from tenfold.base.shapes import TensorShape
from tenfold.prims import Cell

R = TypeVar("R")

# The name under which eager TensorFlow asks for a resource that is shared with no other.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"
_serials = itertools.count()


class VariableCell(Cell):
    """What a variable's handle refers to. `shape` is as declared, and may be partly known."""

    owner: Any = None  # a weak reference to its `tf.Variable`, for tapes that see only the handle
    home: str | None = None  # its logical CPU, unless that is the first

    def __init__(self, name: str, dtype: DType, shape: TensorShape, array: Any = None) -> None:
        super().__init__(array)
        self.serial = next(_serials)  # tapes list variables in the order of their creation
        self.name = name
        self.dtype = dtype
        self.shape = shape

    def __reduce__(self) -> tuple[Any, ...]:
        array = None if self.array is None else np.asarray(self.array)
        return VariableCell, (self.name, self.dtype, self.shape, array)

    def load(self) -> Any:
        if self.array is None:
            raise errors.FailedPreconditionError.of(
                f"Attempting to use uninitialized value {self.name}"
            )
        return self.array


class StreamCell(Cell):
    """Where a node is in a seeded stream of random numbers."""

    def __init__(self, start: Any) -> None:
        super().__init__(start)
        self.start = start


class UnseededCell(Cell):
    """A stream of random numbers that no copy shares, whether it is pickled or forked."""

    alive: ClassVar[weakref.WeakSet[UnseededCell]] = weakref.WeakSet()

    def __init__(self) -> None:
        self.reseed()
        self.alive.add(self)

    def reseed(self) -> None:
        self.store(np.frombuffer(bytes(8) + os.urandom(16), np.uint64).copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return UnseededCell, ()


after_fork(lambda: list(map(UnseededCell.reseed, UnseededCell.alive)))


class Resources:
    """The resources of one session, one loaded model, or eager execution."""

    def __init__(self, parent: Resources | None = None) -> None:
        """With a `parent`, it holds only its nodes' own state, which then goes when they do."""
        self._items: dict[Hashable, Any] = {}
        self.parent = parent
        if parent is not None:
            _branches.add(self)

    def get(self, key: Hashable, make: Callable[[], R]) -> R:
        if key not in self._items:
            self._items.setdefault(key, make())  # of two threads, the first wins
        return self._items[key]

    def restart_streams(self) -> None:
        for each in [self, *(branch for branch in _branches.copy() if branch.parent is self)]:
            for item in list(each._items.values()):
                if isinstance(item, StreamCell):
                    item.store(item.start)


_branches: weakref.WeakSet[Resources] = weakref.WeakSet()


@dataclass(frozen=True)
class Context:
    """What an op may know of the node that runs it."""

    name: str
    identity: Hashable
    resources: Resources

    def own(self, make: Callable[[], R]) -> R:
        """State of this node alone, such as its random stream."""
        return self.resources.get(self.identity, make)

    def shared(self, container: str, shared_name: str, make: Callable[[], R]) -> R:
        """The resource of that name, or this node's own if it has no name."""
        if not shared_name:
            return self.own(make)
        return (self.resources.parent or self.resources).get((container, shared_name), make)
