"""`tf.compat.v1.io`."""

from tenfold.api.compat.v1 import aliases as _aliases

_TABLE = {
    name: f"compat.v1.python_io.{name}"
    for name in ("TFRecordCompressionType", "tf_record_iterator")
}

__getattr__, __dir__ = _aliases.namespace(globals(), _TABLE, "io")
