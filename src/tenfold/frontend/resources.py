"""What a saved object may hold besides variables: files, tables and the like."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tenfold.base import dtypes
from tenfold.core.calling import ops
from tenfold.core.tensor import EagerTensor
from tenfold.frontend.tracking import CHECKPOINT, SAVED_MODEL, AutoTrackable, Trackable

ROLES = ("_create_resource", "_initialize", "_destroy_resource")


def path_of(value: Any) -> str:
    """A path that is given as text, bytes, a path object or an eager tensor."""
    return os.fsdecode(value.numpy() if hasattr(value, "numpy") else value)


class Asset(Trackable):
    """A file that a SavedModel carries."""

    def __init__(self, path: Any) -> None:
        name = os.fsencode(path_of(path))
        self.asset_path = EagerTensor(np.array(name, object), dtypes.string)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> EagerTensor:
        return self.asset_path


class TrackableResource(AutoTrackable):
    """A table or the like. A SavedModel holds the functions that make and fill it."""

    _resource_handle: Any = None

    def __init__(self, device: str = "") -> None:
        pass

    def _create_resource(self) -> Any:
        """The handle of a new, empty resource."""
        raise NotImplementedError(f"{type(self).__name__} must define _create_resource")

    def _initialize(self) -> Any:
        """Fills the resource."""

    def _destroy_resource(self) -> Any:
        """Releases the resource."""

    @property
    def resource_handle(self) -> Any:
        if self._resource_handle is None:
            from tenfold.frontend.tracing import init_scope

            with init_scope():
                self._resource_handle = self._create_resource()
        return self._resource_handle

    def _trackable_children(self, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        children = super()._trackable_children(save_type, **kwargs)
        if save_type == SAVED_MODEL:
            children |= {role: self._traced(role) for role in ROLES if role not in children}
        return children

    def _traced(self, role: str) -> Any:
        from tenfold.frontend.function import function

        def body() -> Any:
            result = getattr(self, role)()
            return result if role == "_create_resource" else 1

        body.__name__ = role
        return function(body, input_signature=[], autograph=False)


class TableContents(TrackableResource):
    """A lookup table that can change, so that checkpoints hold its keys and values."""

    _saveable_name = "table"

    def _serialize_to_tensors(self) -> Mapping[str, Any]:
        table = (handle := self.resource_handle)._value
        keys, values = ops.LookupTableExportV2(
            handle, Tkeys=table.key_dtype, Tvalues=table.value_dtype
        )
        return {"-keys": keys, "-values": values}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        contents = restored_tensors["-keys"], restored_tensors["-values"]
        return ops.LookupTableImportV2(self.resource_handle, *contents)
