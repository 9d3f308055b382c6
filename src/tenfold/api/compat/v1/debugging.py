"""`tf.compat.v1.debugging`."""

from tenfold.api.compat.v1 import aliases as _aliases

_TABLE = {"assert_all_finite": _aliases.TOP_LEVEL["verify_tensor_all_finite"]}
__getattr__, __dir__ = _aliases.namespace(globals(), _TABLE, "debugging")
