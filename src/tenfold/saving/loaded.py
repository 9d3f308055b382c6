"""The objects of a loaded SavedModel. They can be checkpointed and saved as any others."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from tenfold.base import errors
from tenfold.core.file_policy import passing_nothing
from tenfold.frontend.resources import TableContents, TrackableResource
from tenfold.frontend.tracking import CHECKPOINT, SAVED_MODEL, AutoTrackable, slot_key

Maker = Callable[[], Any]
# The name of the saveable that stands for `_serialize_to_tensors` and its inverse.
OWN_TENSORS = ".TENSORS"


@dataclass
class Saved:
    """What the file has for one object. Each part is made when it is asked for."""

    children: dict[str, Maker]
    functions: set[str]  # the names of the children that no checkpoint needs
    handle: Maker
    again: Maker  # the object itself, as a copy of the model has it
    description: Any  # its `SavedUserObject`, by which TensorFlow chooses a class
    slots: list[tuple[Maker, str, Maker]] = field(default_factory=list)  # variable, name and slot
    saveables: dict[str, tuple[Maker, Maker]] = field(default_factory=dict)  # save and restore

    @cached_property
    def slots_by_key(self) -> dict[str, Maker]:
        return {slot_key(variable(), name): slot for variable, name, slot in self.slots}


class LoadedObject(AutoTrackable):
    """An object whose attributes are its saved children."""

    def __init__(self, saved: Saved) -> None:
        self._self_saved = saved

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = {k: v for k, v in vars(self).items() if k != "_self_saved"}
        saved = self._self_saved
        return operator.call, (saved.again,), (attributes, list(saved.children))

    def __setstate__(self, state: tuple[dict[str, Any], list[str]]) -> None:
        attributes, names = state
        self._self_saved.children = {name: self._self_saved.children[name] for name in names}
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        saved = vars(self).get("_self_saved")
        if saved is None or name not in saved.children:
            raise AttributeError(f"the loaded object has no attribute {name!r}")
        return vars(self).setdefault(name, saved.children[name]())

    def __delattr__(self, name: str) -> None:
        getattr(self, name)
        self._self_saved.children.pop(name, None)
        super().__delattr__(name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._self_saved.children})

    def _trackable_children(self, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        saved = self._self_saved
        names = [k for k in saved.children if save_type == SAVED_MODEL or k not in saved.functions]
        # In the file's order, whichever were used first, since a checkpoint's keys depend on it.
        children = {name: self.__getattr__(name) for name in names}
        return children | super()._trackable_children(save_type, **kwargs)

    def _serialize_to_tensors(self) -> Mapping[str, Any]:
        if not (saveables := self._self_saved.saveables):
            return {}
        if list(saveables) != [OWN_TENSORS]:
            raise errors.UnimplementedError.of(
                f"Tenfold cannot save or restore a loaded object's {', '.join(saveables)}"
            )
        return saveables[OWN_TENSORS][0]()()

    @passing_nothing()
    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        return self._self_saved.saveables[OWN_TENSORS][1]()(restored_tensors)


class LoadedCallable(LoadedObject):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.__getattr__("__call__")(*args, **kwargs)


class LoadedOptimizer(LoadedObject):
    def get_slot_names(self) -> list[str]:
        return list(dict.fromkeys(name for _, name, _ in self._self_saved.slots))

    def get_slot(self, var: Any, slot_name: str) -> Any:
        slot = self._self_saved.slots_by_key.get(slot_key(var, slot_name))
        return slot and slot()


class LoadedResource(LoadedObject, TrackableResource):
    def _create_resource(self) -> Any:
        return self.__getattr__("_create_resource")()

    def _initialize(self) -> Any:
        if "_initialize" in self._self_saved.children:
            self.__getattr__("_initialize")()

    @property
    def resource_handle(self) -> Any:
        return self._self_saved.handle()


class LoadedTable(LoadedResource, TableContents):
    _serialize_to_tensors = TableContents._serialize_to_tensors
    _restore_from_tensors = TableContents._restore_from_tensors
