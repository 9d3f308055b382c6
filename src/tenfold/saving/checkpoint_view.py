"""Comparing the objects that a checkpoint describes with live ones."""

import os
from typing import Any

from tenfold.frontend import tracking
from tenfold.storage.bundle import OBJECT_GRAPH_KEY, open_checkpoint, stored_objects


class CheckpointView:
    """The objects in the checkpoint at `save_path`, by their numbers. The root is 0."""

    def __init__(self, save_path: Any) -> None:
        if OBJECT_GRAPH_KEY not in (reader := open_checkpoint(os.fsdecode(save_path))):
            raise ValueError(f"{save_path} is not a checkpoint of objects")
        self._nodes = stored_objects(reader)

    def children(self, node_id: int) -> dict[str, int]:
        """The objects that one refers to directly, by name."""
        return {child.local_name: child.node_id for child in self._nodes[node_id].children}

    def descendants(self) -> list[int]:
        """The root and all that it leads to, breadth first."""
        boxes = [[number] for number in range(len(self._nodes))]  # `walk` goes by identity

        def children_of(box: list[int]) -> dict[str, list[int]]:
            return {name: boxes[child] for name, child in self.children(box[0]).items()}

        return [number for (number,), _ in tracking.walk(boxes[0], children_of)]

    def match(self, obj: Any) -> dict[int, Any]:
        """The object under `obj` that each of the checkpoint's would be restored into."""
        if not isinstance(obj, tracking.Trackable):
            raise ValueError(f"Expected a Trackable, got {obj!r:.80}")
        found, queue = {0: obj}, [0]
        for number in queue:
            live = tracking.children(found[number])
            for name, child in self.children(number).items():
                if name in live and child not in found:
                    found[child] = live[name]
                    queue.append(child)
        return found

    def diff(self, obj: Any) -> tuple[dict[int, Any], list[int], list[Any]]:
        """The matches, the objects that only the checkpoint has, and those that only `obj` has."""
        matched = self.match(obj)
        known = set(map(id, matched.values()))
        live = [x for x in tracking.TrackableView(obj).descendants() if id(x) not in known]
        return matched, [number for number in self.descendants() if number not in matched], live
