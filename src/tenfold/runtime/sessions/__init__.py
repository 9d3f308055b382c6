"""Sessions: that of `tf.compat.v1`, and the stricter one that the C API has."""
