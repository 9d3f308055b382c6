"""`tf.compat.v1.sparse`."""

from tenfold.api.compat.v1 import aliases as _aliases

__getattr__, __dir__ = _aliases.namespace(globals(), {}, "sparse")
