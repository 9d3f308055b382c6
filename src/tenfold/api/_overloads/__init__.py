"""What the functions for dense tensors do with ragged and sparse ones."""

from tenfold.api._overloads import batches, elementwise, indexing, reductions, shaping
