"""`tf.compat.v1.train.Saver`: checkpoints of a session's variables."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np

from tenfold.base import protos
from tenfold.base.dtypes import DType
from tenfold.core.calling import ops
from tenfold.core.dispatch import in_graph
from tenfold.core.functions import Function
from tenfold.core.graph import Graph, get_default_graph
from tenfold.core.tensor import to_tensor
from tenfold.frontend.graph_variable import GraphVariable
from tenfold.frontend.variable import Variable
from tenfold.runtime.session import Session
from tenfold.saving.checkpoint_files import CheckpointReader, Retention, write_checkpoint_state
from tenfold.saving.formats import explaining_pointers
from tenfold.saving.graph_files import export_meta_graph
from tenfold.saving.meta_graph import path_tensor
from tenfold.storage.bundle import checkpoint_exists
from tenfold.storage.filesystems import file_system, uris
from tenfold.storage.writer import delete_bundle, write_bundle


def _add_saver(graph: Graph, pairs: list[tuple[str, GraphVariable]], name: str) -> Any:
    """Adds the nodes that save and restore the variables, and returns their `SaverDef`."""
    with graph.as_default(), graph.name_scope(name), graph.control_dependencies(None):
        path = ops.PlaceholderWithDefault("model", shape=[], name="Const")
        keys = in_graph(graph, to_tensor([key for key, _ in pairs]), "tensor_names")
        extents = in_graph(graph, to_tensor([v.extent for _, v in pairs]), "shape_and_slices")
        types = [variable.dtype for _, variable in pairs]
        values = [variable._as_graph_element() for _, variable in pairs]
        write = graph.add("SaveV2", path, keys, extents, *values, dtypes=tuple(types))
        with graph.control_dependencies([write]):
            written = ops.Identity(path, name="control_dependency")
        restored = ops.RestoreV2(path, keys, extents, dtypes=types)
        assigned = [
            variable._update("AssignVariableOp", value, read_value=False, validate_shape=True)
            for (_, variable), value in zip(pairs, restored, strict=True)
        ]
        with graph.control_dependencies(assigned):
            restore = ops.NoOp(name="restore_all")
    return protos.SaverDef(
        filename_tensor_name=path.name,
        save_tensor_name=written.name,
        restore_op_name=restore.name,
        version="V2",
    )


def _keyed(variables: Any) -> list[tuple[str, Any]]:
    """Each variable with its name in the checkpoint."""
    items = list(variables.values() if isinstance(variables, Mapping) else variables)
    if not all(isinstance(variable, Variable) for variable in items):
        raise TypeError("A Saver takes variables. For other objects, use tf.train.Checkpoint.")
    if isinstance(variables, Mapping):
        return list(variables.items())
    found: dict[str, Any] = {}
    pairs = []
    for variable in {id(each): each for each in items}.values():
        if type(variable) is GraphVariable:  # the parts of a partitioned one share their key
            key = variable.key
        elif found.setdefault(key := variable.name.removesuffix(":0"), variable) is not variable:
            raise ValueError(f"At least two variables have the same name: {key}")
        pairs.append((key, variable))
    return pairs


class Saver:
    """Saves and restores variables: those that `saver_def` covers, those in `var_list`, or all.

    `var_list` is a list of variables, or a mapping from their keys in the checkpoint. Eager
    variables need no session.
    """

    _eager: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        *,
        write_version: int = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
    ) -> None:
        if reshape or write_version != 2:
            raise NotImplementedError("Tenfold's Saver has no `reshape`, and writes only version 2")
        if saver_def is None:
            variables = var_list
            if var_list is None:
                variables = get_default_graph().get_collection("variables")
            if not variables:
                raise ValueError("No variables to save")
            pairs = _keyed(variables)
            if all(type(variable) is GraphVariable for _, variable in pairs):
                saver_def = _add_saver(pairs[0][1].graph, pairs, name or "save")
            else:
                saver_def, self._eager = protos.SaverDef(), dict(pairs)
            saver_def.max_to_keep = max_to_keep or 0
            saver_def.keep_checkpoint_every_n_hours = keep_checkpoint_every_n_hours
        self.saver_def = saver_def
        self.last_checkpoints: list[str] = []
        self._step_format = "{}-{:08d}" if pad_step_number else "{}-{:d}"
        limits = max(saver_def.max_to_keep, 0), saver_def.keep_checkpoint_every_n_hours
        self._retention = Retention(*limits, time.time())

    def as_saver_def(self) -> Any:
        return self.saver_def

    def _tensors(self, sess: Session) -> dict[str, tuple[DType, Any]]:
        """What the graph's own save ops would write."""
        if self._eager:
            return {key: (v.dtype, np.asarray(v.read_value())) for key, v in self._eager.items()}
        saved = sess.graph.resolve(self.saver_def.save_tensor_name)
        tensors = {}
        for operation in Function("save", [], [saved]).operations():
            if operation.type in ("SaveV2", "SaveSlices"):
                keys, extents, *values = sess.run(operation.inputs[1:])
                if any(extents):
                    raise NotImplementedError("Tenfold cannot save partitioned variables")
                for key, tensor, value in zip(keys, operation.inputs[3:], values, strict=True):
                    dtype = tensor.dtype.base_dtype
                    tensors[key.decode()] = dtype, np.asarray(value, dtype.numpy)
        if not tensors:
            raise ValueError(f"{saved.name} saves no tensors")
        return tensors

    def save(
        self,
        sess: Session,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
    ) -> str:
        """Writes the session's variables and its meta graph. Returns the checkpoint's prefix."""
        if not (self._eager or isinstance(sess, Session)):
            raise TypeError(f"sess must be a Session, not {sess!r:.80}")
        prefix = os.fsdecode(save_path)
        if global_step is not None:
            is_number = self._eager or isinstance(global_step, int | np.integer)
            step = global_step if is_number else sess.run(global_step)
            prefix = self._step_format.format(prefix, int(step))
        write_bundle(prefix, self._tensors(sess))
        if write_meta_graph and not self._eager:
            self.export_meta_graph(f"{prefix}.{meta_graph_suffix}", graph=sess.graph)
        if write_state:
            expired = self._retention.add(prefix)
            self.last_checkpoints = list(self._retention.times)
            write_checkpoint_state(uris.parent(prefix), self.last_checkpoints, latest_filename)
            for path in expired:  # Only now does the state lead elsewhere.
                delete_bundle(path)
                file_system(path).discard(f"{path}.{meta_graph_suffix}")
        return prefix

    def export_meta_graph(self, filename: Any = None, **options: Any) -> Any:
        """The graph's `MetaGraphDef`, with this saver in it."""
        return export_meta_graph(filename, saver_def=self.saver_def, **options)

    def restore(self, sess: Session, save_path: Any) -> None:
        """Sets the session's variables from the checkpoint whose files start with `save_path`."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        prefix = os.fsdecode(save_path)
        if not checkpoint_exists(prefix):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {prefix}")
        if self._eager:
            values = list(map(CheckpointReader(prefix).get_tensor, self._eager))
            for variable, value in zip(self._eager.values(), values, strict=True):
                variable.assign(value)
            return
        feeds = {self.saver_def.filename_tensor_name: path_tensor(prefix)}
        with explaining_pointers(prefix):
            run_target(sess, self.saver_def.restore_op_name, feeds)


def run_target(session: Session, name: str, feeds: dict[str, np.ndarray], prefix: str = "") -> None:
    resolve = session.graph.resolve
    session.run(resolve(prefix + name).op, {resolve(prefix + k): v for k, v in feeds.items()})
