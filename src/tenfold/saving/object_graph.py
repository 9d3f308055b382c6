"""Numbers the objects under a root, and names their tensors as TensorFlow's checkpoints do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from tenfold.base import dtypes, protos
from tenfold.base.dtypes import DType
from tenfold.core.tensor import to_tensor
from tenfold.frontend import tracking
from tenfold.frontend.tracking import CHECKPOINT, VARIABLE_VALUE, Trackable
from tenfold.storage.bundle import OBJECT_GRAPH_KEY


def escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def state_of(item: Any) -> Mapping[str, Any]:
    return item._serialize_to_tensors() if isinstance(item, Trackable) else {}


def slot_of(optimizer: Any, variable: Any, name: str) -> Any:
    """What an optimizer keeps for a variable under that name, or None."""
    try:
        return optimizer.get_slot(variable, name)
    except (AttributeError, KeyError):
        return None


class ObjectGraph:
    """The objects that `root` leads to. `attached` are further children of the root."""

    def __init__(
        self, root: Any, attached: Mapping[str, Any] | None = None, save_type: str = CHECKPOINT
    ) -> None:
        self.objects: list[Any] = []
        self.paths: list[str] = []
        self.numbers: dict[int, int] = {}
        self.children: dict[int, dict[str, Any]] = {}
        cache: dict[Any, Any] = {}

        def children_of(item: Any) -> dict[str, Any]:
            found = tracking.children(item, save_type, cache=cache)
            if item is root:
                found |= attached or {}
            self.children[self.numbers[id(item)]] = found
            return found

        for item, names in tracking.walk(root, children_of):
            self.add(item, "/".join(map(escaped, names)))
        self.slots = {number: list(self._slots(number)) for number in range(len(self.objects))}

    def add(self, item: Any, path: str) -> int:
        if id(item) not in self.numbers:
            self.numbers[id(item)] = len(self.objects)
            self.objects.append(item)
            self.paths.append(path)
        return self.numbers[id(item)]

    def _slots(self, number: int) -> Iterator[dict[str, Any]]:
        """A slot is saved only if both its optimizer and its variable are."""
        optimizer = self.objects[number]
        if "get_slot_names" not in dir(optimizer):
            return
        variables = [(n, item) for n, item in enumerate(self.objects) if hasattr(item, "assign")]
        for name in optimizer.get_slot_names():
            for original, variable in variables:
                if (slot := slot_of(optimizer, variable, name)) is not None:
                    place = f"{self.paths[number]}/{escaped(name)}"
                    added = self.add(slot, f"{self.paths[original]}/.OPTIMIZER_SLOT/{place}")
                    yield {
                        "original_variable_node_id": original,
                        "slot_name": name,
                        "slot_variable_node_id": added,
                    }

    def links(self, number: int) -> dict[str, Any]:
        """The fields that a checkpoint's node shares with a SavedModel's."""
        found = self.children.get(number, {})
        children = [{"local_name": k, "node_id": self.numbers[id(v)]} for k, v in found.items()]
        return {"children": children, "slot_variables": self.slots.get(number, [])}

    def key(self, number: int, name: str = "") -> str:
        """Where a checkpoint has one of an object's tensors."""
        shared = getattr(self.objects[number], "_saveable_name", "")
        return f"{self.paths[number]}/.ATTRIBUTES/{shared}{escaped(name)}"

    def tensors(self) -> dict[str, tuple[DType, Any]]:
        """All that goes into a checkpoint, which includes a description of this graph."""
        proto, tensors = protos.TrackableObjectGraph(), {}
        for number, item in enumerate(self.objects):
            node = proto.nodes.add(**self.links(number))
            for name, value in (state := state_of(item)).items():
                tensor: Any = to_tensor(value)
                tensors[self.key(number, name)] = tensor.dtype, tensor._value
            if state and item._saveable_name:
                node.attributes.add(name=item._saveable_name, checkpoint_key=self.key(number))
                continue
            for name in state:
                full_name = getattr(item, "name", "") if name == VARIABLE_VALUE else ""
                key = self.key(number, name)
                node.attributes.add(
                    name=name, full_name=full_name.removesuffix(":0"), checkpoint_key=key
                )
        _mark_values(proto.nodes)
        return tensors | {OBJECT_GRAPH_KEY: (dtypes.string, proto.SerializeToString())}


def _mark_values(nodes: Any) -> None:
    """Says of each node whether it leads to any tensor."""
    parents: list[list[int]] = [[] for _ in nodes]
    for number, node in enumerate(nodes):
        node.has_checkpoint_values.value = False
        for child in node.children:
            parents[child.node_id].append(number)
    pending = [n for n, node in enumerate(nodes) if node.attributes or node.slot_variables]
    while pending:
        if not (mark := nodes[number := pending.pop()].has_checkpoint_values).value:
            mark.value = True
            pending += parents[number]
