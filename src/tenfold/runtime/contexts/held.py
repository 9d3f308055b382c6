"""What a tensor holds in place of an array when ops on it must be routed."""

from __future__ import annotations

from concurrent.futures import Future
from typing import TYPE_CHECKING, Any

import numpy as np

from tenfold.base.dtypes import DType
from tenfold.core.tensor import HOST, EagerTensor
from tenfold.prims.ir import RemoteArray

if TYPE_CHECKING:
    from tenfold.runtime.contexts.custom import CustomDevice


class Held(RemoteArray):
    """Its `home`, like that of a variable's cell, is what takes an op off the quick path."""

    def __init__(self, home: str) -> None:
        self.home = self.device = home

    def content(self) -> Any:
        """The array or the resource, as a kernel takes it."""
        raise NotImplementedError

    @property
    def dtype(self) -> np.dtype:  # type: ignore[override]
        return self.content().dtype

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self.content().shape

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.array(self.content(), dtype, order="C", copy=copy is not False)

    def __dlpack__(self, **options: Any) -> Any:
        return np.array(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # kDLCPU


class Placed(Held):
    """An array on a logical CPU other than the first. All of them share the host's memory."""

    def __init__(self, array: np.ndarray, home: str) -> None:
        super().__init__(home)
        self.array = array

    def content(self) -> Any:
        return self.array


class Pending(Held):
    """An output of an op that an executor has queued."""

    def __init__(self, results: Future[list[Any]], index: int, home: str) -> None:
        super().__init__(home)
        self.results, self.index = results, index

    def content(self) -> Any:
        return content(self.results.result()[self.index])


class Foreign(Held):
    """Whatever a custom device keeps for a tensor."""

    owner: Any = None  # as a variable's cell has

    def __init__(self, keeper: CustomDevice, payload: Any, dtype: DType) -> None:
        super().__init__(keeper.name)
        self.keeper, self.payload, self.type = keeper, payload, dtype

    def content(self, device: str = HOST) -> Any:
        with self.keeper.working():
            return content(self.keeper.copy_from(EagerTensor(self, self.type), device)._value)

    @property
    def dtype(self) -> np.dtype:  # type: ignore[override]
        return self.type.numpy

    @property
    def shape(self) -> Any:  # type: ignore[override]
        return tuple(self.keeper.shape(self.payload))

    def summary(self) -> str | None:
        return self.keeper.summarize(self.payload)


def content(value: Any) -> Any:
    return value.content() if isinstance(value, Held) else value
