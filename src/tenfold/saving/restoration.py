"""Matches a checkpoint's objects with the program's, now and as the program makes more."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Self

from tenfold.core.defaults import eagerly
from tenfold.core.tensor import EagerTensor
from tenfold.frontend import tracking
from tenfold.frontend.tracking import VARIABLE_VALUE, Trackable
from tenfold.saving.formats import explaining_pointers
from tenfold.saving.object_graph import ObjectGraph, slot_of, state_of
from tenfold.storage.bundle import OBJECT_GRAPH_KEY, open_checkpoint, reading_many, stored_objects


class Status:
    """What `restore` returns. Its checks see what has been restored by the time they are called."""

    def __init__(self, root: Any, attached: Callable[[], Mapping[str, Any]]) -> None:
        self._root = root
        self._attached = attached

    def assert_consumed(self) -> Self:
        """Every value in the checkpoint was restored, and every variable got one."""
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Self:
        """Every variable that the program has so far got a value."""
        raise AssertionError("No checkpoint specified (save_path=None); nothing is being restored.")

    def assert_nontrivial_match(self) -> Self:
        """Something besides the root was matched."""
        return self.assert_existing_objects_matched()

    def expect_partial(self) -> Self:
        """Silences the warning about values that were never restored."""
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """Does nothing, since values are restored at once."""

    initialize_or_restore = run_restore_ops


class Restoration(Status):
    def __init__(self, prefix: str, root: Any, attached: Callable[[], Mapping[str, Any]]) -> None:
        super().__init__(root, attached)
        self._quiet = True
        self._bound: dict[int, Any] = {}
        self._restored: dict[int, Any] = {}  # by id
        self._used = {OBJECT_GRAPH_KEY}
        self._slots: list[tuple[Any, Any]] = []  # each with its optimizer, until its variable comes
        with explaining_pointers(prefix), reading_many():
            self._reader = open_checkpoint(prefix)
            if OBJECT_GRAPH_KEY in self._reader:
                self._nodes = stored_objects(self._reader)
                self._arrive(0, None, "", root)
            else:
                self._restore_by_name()
        self._quiet = False

    def _restore_by_name(self) -> None:
        """A checkpoint of TensorFlow 1 has no objects, only the names of variables."""
        objects = ObjectGraph(self._root, self._attached()).objects
        names = [getattr(x, "name", "") if hasattr(x, "assign") else "" for x in objects]
        keys = [name.removesuffix(":0") for name in names]
        found = [pair for pair in zip(objects, keys, strict=True) if pair[1] in self._reader]
        self._bound = dict(enumerate([self._root, *(item for item, _ in found)]))
        self._assign([(item, {VARIABLE_VALUE: key}) for item, key in found])

    def _arrive(self, number: int, parent: Any, name: Any, item: Any) -> None:
        """Restores `item`, which is the checkpoint's object `number`, and all that it leads to."""
        queue, matches = [(number, parent, name, item)], []
        for number, parent, name, item in queue:
            if number in self._bound:
                continue
            node, present = self._nodes[number], tracking.children(item)
            if number == 0:
                present |= self._attached()
            absent = [child for child in node.children if child.local_name not in present]
            absent = [child for child in absent if self._may_hold_values(child.node_id)]
            self._bound[number] = item = _watched(parent, name, item) if absent else item
            if node.attributes and getattr(item, "_value", item) is None:
                self._initialize(item, node.attributes[0].checkpoint_key)
            else:
                matches.append((item, self._keys(node, item)))
            for child in node.children:
                if (name := child.local_name) in present:
                    queue.append((child.node_id, item, name, present[name]))
            for child in absent if isinstance(item, Trackable) else ():
                name = child.local_name
                item._await_child(name, partial(self._arrive, child.node_id, item, name))
            self._slots += [(item, slot) for slot in node.slot_variables]
        self._assign(matches)
        self._match_slots()

    def _initialize(self, variable: Any, key: str) -> None:
        """While Keras infers shapes, its variables have no value, only an initializer."""
        stored = self._read(None, "", key)
        variable._initializer = lambda shape, dtype: stored
        self._restored[id(variable)] = variable
        self._used.add(key)

    def _may_hold_values(self, number: int) -> bool:
        node = self._nodes[number]
        return node.has_checkpoint_values.value or not node.HasField("has_checkpoint_values")

    def _match_slots(self) -> None:
        slots, self._slots = self._slots, []
        for optimizer, slot in slots:
            if (variable := self._bound.get(slot.original_variable_node_id)) is None:
                self._slots.append((optimizer, slot))
                continue
            restore = partial(self._restore_slot, slot.slot_variable_node_id)
            if (existing := slot_of(optimizer, variable, slot.slot_name)) is not None:
                restore(existing)
            elif isinstance(optimizer, Trackable):
                optimizer._await_child(tracking.slot_key(variable, slot.slot_name), restore)

    def _restore_slot(self, number: int, slot: Any) -> None:
        self._assign([(slot, self._keys(self._nodes[number], slot))])

    def _keys(self, node: Any, item: Any) -> dict[str, str]:
        """Where the checkpoint has each of the object's tensors."""
        stored = {entry.name: entry.checkpoint_key for entry in node.attributes}
        with eagerly():
            names = list(state_of(item)) if stored else []
        if names and (shared := item._saveable_name) in stored:
            return {name: stored[shared] + name for name in names}
        return {name: stored[name] for name in names if name in stored}

    def _assign(self, matches: list[tuple[Any, dict[str, str]]]) -> None:
        """All is read and checked first, so that a checkpoint that does not fit changes nothing."""
        matches = [(item, keys) for item, keys in matches if keys]
        values = [
            {k: self._read(item, k, key) for k, key in keys.items()} for item, keys in matches
        ]
        with eagerly():
            for (item, keys), tensors in zip(matches, values, strict=True):
                item._restore_from_tensors(tensors)
                self._restored[id(item)] = item
                self._used.update(keys.values())

    def _read(self, item: Any, name: str, key: str) -> EagerTensor:
        array, dtype = self._reader.read(key), self._reader.entries[key].dtype
        if name == VARIABLE_VALUE and hasattr(item, "assign"):
            own = item.handle._value if hasattr(item, "handle") else item
            if dtype != own.dtype or not own.shape.is_compatible_with(array.shape):
                raise ValueError(
                    f"Cannot restore the variable {item.name!r}, which is {own.dtype.name} with "
                    f"shape {own.shape}: {self._reader.prefix} holds {dtype.name} with shape "
                    f"{array.shape} under {key}"
                )
        return EagerTensor(array, dtype)

    def _unused(self) -> list[str]:
        ignored = "/.ATTRIBUTES/OBJECT_CONFIG_JSON"  # Old Keras wrote these only to inform.
        return [k for k in self._reader.entries if k not in self._used and not k.endswith(ignored)]

    def assert_consumed(self) -> Self:
        self.assert_existing_objects_matched()
        if unused := self._unused():
            raise AssertionError(f"Unresolved objects in {self._reader.prefix}: {_listed(unused)}")
        return self

    def assert_existing_objects_matched(self) -> Self:
        graph = ObjectGraph(self._root, self._attached())
        with eagerly():
            pairs = zip(graph.objects, graph.paths, strict=True)
            left = [path for x, path in pairs if id(x) not in self._restored and state_of(x)]
        if OBJECT_GRAPH_KEY not in self._reader:
            left = [path for path in left if path != "save_counter"]
        if left:
            raise AssertionError(
                f"Found {len(left)} Python objects that were not bound to checkpointed values in "
                f"{self._reader.prefix}: {_listed(left)}"
            )
        return self

    def assert_nontrivial_match(self) -> Self:
        if len(self._bound) <= 1:
            raise AssertionError(
                f"Nothing except the root object matched a checkpointed value in "
                f"{self._reader.prefix}, which holds {_listed(self._unused())}"
            )
        return self

    def expect_partial(self) -> Self:
        self._quiet = True
        return self

    def __del__(self) -> None:
        unused = [] if self._quiet else self._unused()
        if unused := [key for key in unused if not key.startswith("save_counter/")]:
            message = f"values in {self._reader.prefix} were never restored: {_listed(unused)}"
            print(f"WARNING: {message}. expect_partial() silences this.", file=sys.stderr)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if names[10:] else "")


def _watched(parent: Any, name: str, item: Any) -> Any:
    """`item` or, if it is a plain list or dict, a wrapper that has taken its place in `parent`."""
    if type(item) not in tracking.WRAPPERS:
        return item
    wrapper = tracking.WRAPPERS[type(item)](item)
    if isinstance(parent, list):
        parent[int(name)] = wrapper
    elif isinstance(parent, dict):
        parent[name] = wrapper
    elif getattr(parent, "__dict__", {}).get(name) is item:
        vars(parent)[name] = wrapper
    else:
        return item
    return wrapper
