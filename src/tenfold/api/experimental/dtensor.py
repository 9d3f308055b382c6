"""`tf.experimental.dtensor`, which Keras imports even when it does not shard a model."""

from typing import Any, NoReturn

UNSHARDED = "unsharded"


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise NotImplementedError("Tenfold does not have DTensor: use a tf.distribute strategy")


Layout = create_distributed_mesh = _refuse
