"""The graph of objects that a checkpoint or a SavedModel follows.

An object takes part by being a `Trackable`. Lists, tuples and dicts take part as they are, so a
list that two objects share stays shared. One gets a wrapper only if a checkpoint holds values for
items that it has yet to get, since a plain list cannot tell when they arrive.
"""

from __future__ import annotations

import inspect
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar

CHECKPOINT, SAVED_MODEL = "checkpoint", "savedmodel"
VARIABLE_VALUE = "VARIABLE_VALUE"
# As in TensorFlow, the attributes that tracking keeps on an object start with this.
BOOKKEEPING = "_self_"


class Trackable:
    """An object with named children, and perhaps with tensors of its own to save."""

    __slots__ = ()
    _object_identifier = "_generic_user_object"
    _saveable_name = ""  # if set, the object's tensors are one entry, and their names its suffixes

    def _trackable_children(self, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        """For a SavedModel, functions are children too."""
        return dict(getattr(self, "_self_tracked", {}))

    def _serialize_to_tensors(self) -> Mapping[str, Any]:
        """The object's own state, by name."""
        return {}

    def _restore_from_tensors(self, restored_tensors: Mapping[str, Any]) -> Any:
        """Takes back what `_serialize_to_tensors` gave."""
        raise NotImplementedError(f"a {type(self).__name__} has no state to restore")

    def _track_trackable(self, trackable: Any, name: str, overwrite: bool = False) -> Any:
        """Makes `trackable` a child, and restores it if a checkpoint was waiting for one."""
        if not is_trackable(trackable):
            raise TypeError(f"a {type(trackable).__name__} cannot be tracked")
        tracked = vars(self).setdefault("_self_tracked", {})
        if not overwrite and tracked.get(name, trackable) is not trackable:
            raise ValueError(f"another object is already tracked under the name {name!r}")
        tracked[name] = trackable
        self._handle_deferred_dependencies(name, trackable)
        return trackable

    def _lookup_dependency(self, name: str) -> Any:
        return self._trackable_children().get(name)

    def _maybe_initialize_trackable(self) -> None:
        """TensorFlow's subclasses call this. Here, state is made when it is first needed."""

    def _await_child(self, name: str, restore: Callable[[Any], None]) -> None:
        """`restore` is called with the child of that name when there is one."""
        vars(self).setdefault("_self_awaited", _Awaited())[name] = restore

    def _handle_deferred_dependencies(self, name: str, trackable: Any) -> None:
        awaited = getattr(self, "_self_awaited", None)
        if awaited and name in awaited and is_trackable(trackable):
            awaited.pop(name)(trackable)

    def _restore_slot_variable(self, slot_name: str, variable: Any, slot_variable: Any) -> None:
        """An optimizer calls this with each slot that it makes."""
        self._handle_deferred_dependencies(slot_key(variable, slot_name), slot_variable)


def slot_key(variable: Any, slot_name: str) -> str:
    return f"{slot_name} of {id(variable)}"


class _Awaited(dict[str, Callable[[Any], None]]):
    def __reduce__(self) -> Any:
        """A copy of an object is not restored along with it."""
        return _Awaited, ()


class AutoTrackable(Trackable):
    """An object whose attributes are its children, but for those set while tracking was off."""

    _self_setattr_tracking = True
    _self_untracked: frozenset[str] = frozenset()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if (name in self._self_untracked) == self._self_setattr_tracking:
            vars(self)["_self_untracked"] = self._self_untracked ^ {name}
        if "_self_awaited" in vars(self):
            self._handle_deferred_dependencies(name, value)

    def _trackable_children(self, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        found = {
            name: value
            for name, value in vars(self).items()
            if not name.startswith(BOOKKEEPING)
            and (name not in self._self_untracked or is_function(value))
        }
        if save_type == SAVED_MODEL:
            for name in dir(type(self)):
                if name not in found and is_function(getattr(type(self), name, None)):
                    found[name] = getattr(self, name)
        elif found.get("_functional") is not None:
            # Building a Keras `Sequential` shifts this list, so it would mislead an unbuilt one.
            found.pop("_layers", None)
        return _only_children(found | super()._trackable_children(save_type), save_type)


class _Wrapper(Trackable):
    """Stands for a container, which others may still hold. Its new items are restored at once."""

    _plain: ClassVar[type]

    def __init__(self, items: Any = ()) -> None:
        self._self_items = items if type(items) is self._plain else self._plain(items)

    def __reduce__(self) -> Any:
        return type(self), (self._self_items,)


_COMPARED_AND_SHOWN = ("__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__repr__")
_ADDING = "append extend insert update setdefault __iadd__ __ior__ __setitem__"


def _forwarded(method: Callable[..., Any]) -> Callable[..., Any]:
    adds = method.__name__ in _ADDING.split()

    def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        operands = [x._self_items if isinstance(x, _Wrapper) and not adds else x for x in args]
        result = method(self._self_items, *operands, **kwargs)
        if adds and vars(self).get("_self_awaited"):
            for name, child in children(self).items():
                self._handle_deferred_dependencies(name, child)
        return self if result is self._self_items else result

    return call


def _forwarding(cls: Any) -> Any:
    """Has the methods of a wrapper's last base work on the container that it stands for."""
    cls._plain = cls.__bases__[-1]
    for name, method in inspect.getmembers(cls._plain, inspect.ismethoddescriptor):
        if name not in vars(object) or name in _COMPARED_AND_SHOWN:
            setattr(cls, name, _forwarded(method))
    return cls


@_forwarding
class ListWrapper(_Wrapper, list[Any]):
    def __radd__(self, other: Any) -> Any:
        return other + self._self_items


@_forwarding
class DictWrapper(_Wrapper, dict[Any, Any]):
    pass


@_forwarding
class OrderedDictWrapper(_Wrapper, OrderedDict[Any, Any]):
    pass


WRAPPERS: dict[type, Any] = {list: ListWrapper, dict: DictWrapper, OrderedDict: OrderedDictWrapper}


def is_function(value: Any) -> bool:
    """Whether `value` is a `tf.function`, a concrete function, or a loaded one of either kind."""
    return hasattr(type(value), "get_concrete_function") or hasattr(type(value), "_call_flat")


def is_container(value: Any) -> bool:
    own_kind = isinstance(value, Trackable) and type(value) not in WRAPPERS.values()
    return isinstance(value, list | tuple | dict) and not own_kind


def is_trackable(value: Any, save_type: str = CHECKPOINT) -> bool:
    if is_function(value):
        return save_type == SAVED_MODEL
    if isinstance(value, tuple):
        return any(is_trackable(item, save_type) for item in value)
    return isinstance(value, Trackable | list | dict)


def _only_children(items: Mapping[Any, Any], save_type: str) -> dict[Any, Any]:
    found = {name: item for name, item in items.items() if is_trackable(item, save_type)}
    return {k: _unwrapped(v) for k, v in found.items()} if save_type == SAVED_MODEL else found


def _unwrapped(item: Any) -> Any:
    """Functions capture the variable that is inside one of Keras's."""
    is_variable = hasattr(type(item), "_should_act_as_resource_variable")
    return item.value if is_variable and isinstance(type(item).value, property) else item


def children(parent: Any, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
    """The children of a `Trackable`, a list, a tuple or a dict, by name."""
    if is_function(parent):
        return {}
    if not is_container(parent):
        return _only_children(parent._trackable_children(save_type, **kwargs), save_type)
    if not isinstance(parent, dict):
        named = dict(zip(getattr(parent, "_fields", ()), parent, strict=False))
        return _only_children(named | {str(n): item for n, item in enumerate(parent)}, save_type)
    found = _only_children(parent, save_type)
    for key in [key for key in found if not isinstance(key, str)]:
        inner = walk(found.pop(key), children)
        # TensorFlow does not look into other kinds of dict, in one of which Keras indexes layers.
        is_tracked = type(parent) in WRAPPERS or isinstance(parent, Trackable)
        if is_tracked and not all(is_container(item) for item, _ in inner):
            raise ValueError(
                f"Unable to save a dict that has a variable or a module under the key {key!r}. "
                "Such keys must be strings."
            )
    return dict(sorted(found.items()))


def walk(
    root: Any, children_of: Callable[[Any], Mapping[str, Any]]
) -> Iterator[tuple[Any, tuple[str, ...]]]:
    """Each object once, breadth first, with the names that first lead to it."""
    queue: list[tuple[Any, tuple[str, ...]]] = [(root, ())]
    seen = {id(root)}
    for item, path in queue:
        yield item, path
        for name, child in children_of(item).items():
            if id(child) not in seen:
                seen.add(id(child))
                queue.append((child, (*path, name)))


class TrackableView:
    """The objects that are saved along with `root`."""

    def __init__(self, root: Any) -> None:
        self.root = root

    @classmethod
    def children(cls, obj: Any, save_type: str = CHECKPOINT, **kwargs: Any) -> dict[str, Any]:
        """The objects that `obj` refers to directly, by name."""
        return children(obj, save_type, **kwargs)

    def descendants(self) -> list[Any]:
        """The root and all that it leads to, breadth first."""
        return [item for item, _ in walk(self.root, self.children)]
