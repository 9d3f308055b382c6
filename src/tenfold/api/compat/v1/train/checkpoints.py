"""A folder's record of checkpoints, and starting variables from one that names them otherwise."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import tenfold as tf
from tenfold.api.compat.v1 import graphs
from tenfold.api.compat.v1.variables import get_variable_scope
from tenfold.base import protos
from tenfold.core.calling import ops
from tenfold.saving.checkpoint_files import (
    latest_checkpoint,
    list_variables,
    write_checkpoint_state,
)


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    """Whether there is a checkpoint whose files start so."""
    prefix = os.fsdecode(checkpoint_prefix)
    return bool(tf.io.gfile.glob(f"{prefix}.index") or tf.io.gfile.glob(prefix))


def generate_checkpoint_state_proto(
    save_dir: Any,
    model_checkpoint_path: str,
    all_model_checkpoint_paths: Any = None,
    all_model_checkpoint_timestamps: Any = None,
    last_preserved_timestamp: float | None = None,
) -> Any:
    """A `CheckpointState`. If the folder's path is relative, relative paths start from it."""
    paths = _latest_last(model_checkpoint_path, all_model_checkpoint_paths)
    if all_model_checkpoint_timestamps and len(all_model_checkpoint_timestamps) != len(paths):
        raise ValueError(f"there must be a timestamp for each of the {len(paths)} checkpoints")
    if not os.path.isabs(save_dir):
        paths = [path if os.path.isabs(path) else os.path.relpath(path, save_dir) for path in paths]
    return protos.CheckpointState(
        model_checkpoint_path=paths[-1],
        all_model_checkpoint_paths=paths,
        all_model_checkpoint_timestamps=all_model_checkpoint_timestamps,
        last_preserved_timestamp=last_preserved_timestamp,
    )


def update_checkpoint_state(
    save_dir: Any,
    model_checkpoint_path: str,
    all_model_checkpoint_paths: Any = None,
    latest_filename: str | None = None,
    **times: Any,
) -> None:
    """Records which of a folder's checkpoints is the latest."""
    paths = _latest_last(model_checkpoint_path, all_model_checkpoint_paths)
    write_checkpoint_state(os.fsdecode(save_dir), paths, latest_filename, **times)


def _latest_last(latest: str, others: Any) -> list[str]:
    paths = list(others or ())
    return paths if paths[-1:] == [latest] else [*paths, latest]


def _assignments(assignment_map: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    variables = {variable.key: variable for variable in graphs.global_variables()}
    for key, target in sorted(assignment_map.items()):
        if not isinstance(target, str):
            yield from ((key, variable) for variable in tf.nest.flatten(target))
        elif (found := variables.get(get_variable_scope()._within(target))) is not None:
            yield key, found
        elif not key.endswith("/"):
            raise ValueError(f"{target!r} is no variable, so {key!r} must be a scope and end in /")
        else:
            scope = target[: target.rfind("/") + 1].lstrip("/")
            for name, variable in variables.items():
                if name.startswith(scope):
                    yield key.lstrip("/") + name.removeprefix(scope), variable


def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: Mapping[str, Any]) -> None:
    """Has variables' initializers read a checkpoint.

    The map takes a name there to a variable or its name, or a scope there to a scope here.
    """
    path = os.fsdecode(ckpt_dir_or_file)
    shapes = dict(list_variables(path))
    prefix = latest_checkpoint(path) if tf.io.gfile.isdir(path) else path
    for key, variable in _assignments(assignment_map):
        if key not in shapes:
            raise ValueError(f"Tensor {key} is not found in the checkpoint {path}")
        if not variable.shape.is_compatible_with(shapes[key]):
            raise ValueError(f"Shape of {variable!r} doesn't match that of {key}, {shapes[key]}")
        (value,) = ops.RestoreV2(prefix, [key], [""], dtypes=[variable.dtype.base_dtype])
        value.set_shape(variable.shape)
        assignment = variable.assign(value, read_value=False)
        if not tf.executing_eagerly():
            variable._definition.initializer_name = assignment.name
            variable._definition.initial_value_name = value.name
