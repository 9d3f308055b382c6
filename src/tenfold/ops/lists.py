"""Tensor lists."""

from typing import Any

import numpy as np

from tenfold import prims as p
from tenfold.base.dtypes import DType
from tenfold.base.shapes import TensorShape
from tenfold.core.attributes import INDEX, INDEX32
from tenfold.core.registry import op
from tenfold.ops._tensor_list import TensorList
from tenfold.ops.tensor_arrays import pieces
from tenfold.prims import ShapeError, Value


def partial_shape(shape: Value) -> TensorShape:
    """The scalar -1 is an unknown rank, and -1 in a vector an unknown size."""
    sizes = p.ints(shape)
    return TensorShape([None if n < 0 else n for n in sizes] if shape.rank else None)


def held(dtype: DType) -> np.dtype | None:
    return dtype.numpy if dtype.is_numpy_compatible else None


def checked(handle: object, dtype: DType | None = None) -> TensorList:
    if not isinstance(handle, TensorList):
        raise ShapeError(f"expected a list, not a {type(handle).__name__}")
    # NumPy takes None for float64, so the two are compared by name.
    if (
        dtype is not None
        and handle.dtype is not (own := held(dtype))
        and str(handle.dtype) != str(own)
    ):
        raise ShapeError(f"the list holds {handle.dtype or 'objects'}, not {dtype.name}")
    return handle


@op(
    "TensorListReserve",
    "element_shape: shape_type, num_elements: int32 -> handle: variant",
    element_dtype=DType,
    shape_type=INDEX,
)
def reserve(element_shape: Value, num_elements: Value, *, element_dtype: DType) -> TensorList:
    return TensorList(held(element_dtype), partial_shape(element_shape)).resized(
        p.scalar(num_elements)
    )


@op(
    "TensorListFromTensor",
    "tensor: element_dtype, element_shape: shape_type -> output_handle: variant",
    shape_type=INDEX,
)
def from_tensor(tensor: Value, element_shape: Value) -> TensorList:
    return TensorList(tensor.dtype, partial_shape(element_shape)).with_stack(tensor)


@op(
    "TensorListGetItem",
    "input_handle: variant, index: int32, element_shape: Tshape -> item: element_dtype",
    Tshape=INDEX32,
)
def get_item(
    handle: TensorList, index: Value, element_shape: Value, *, element_dtype: DType
) -> Any:
    return checked(handle, element_dtype).get(index, partial_shape(element_shape))


@op(
    "TensorListSetItem",
    "input_handle: variant, index: int32, item: element_dtype -> output_handle: variant",
    resize_if_index_out_of_bounds=False,
)
def set_item(
    handle: TensorList,
    index: Value,
    item: Any,
    *,
    element_dtype: DType,
    resize_if_index_out_of_bounds: bool,
) -> TensorList:
    handle = checked(handle, element_dtype)
    return (handle.reaching(index) if resize_if_index_out_of_bounds else handle).set(index, item)


@op(
    "TensorListStack",
    "input_handle: variant, element_shape: int32 -> tensor: element_dtype",
    num_elements=-1,
)
def stack(
    handle: TensorList, element_shape: Value, *, element_dtype: DType, num_elements: int
) -> Value:
    if num_elements not in (-1, len(checked(handle, element_dtype))):
        raise ShapeError(f"expected a list of {num_elements} elements, not {len(handle)}")
    return handle.stack(partial_shape(element_shape))


@op("TensorListLength", "input_handle: variant -> length: int32", shaped="-> -")
def length(handle: TensorList) -> Value:
    return p.constant(len(checked(handle)), np.int32)


@op(
    "EmptyTensorList",
    "element_shape: shape_type, max_num_elements: int32 -> handle: variant",
    element_dtype=DType,
    shape_type=INDEX,
)
def empty(element_shape: Value, capacity: Value, *, element_dtype: DType) -> TensorList:
    shape = partial_shape(element_shape)
    return TensorList(held(element_dtype), shape, capacity=p.scalar(capacity))


@op("TensorListPushBack", "input_handle: variant, tensor: element_dtype -> output_handle: variant")
def push_back(handle: TensorList, item: Any, *, element_dtype: DType) -> TensorList:
    return checked(handle, element_dtype).appended(item)


@op(
    "TensorListPopBack",
    "input_handle: variant, element_shape: int32 -> output_handle: variant, tensor: element_dtype",
)
def pop_back(
    handle: TensorList, element_shape: Value, *, element_dtype: DType
) -> tuple[TensorList, Any]:
    if (last := len(checked(handle, element_dtype)) - 1) < 0:
        raise ShapeError("Trying to pop from an empty list.")
    item = handle.get(p.constant(last, np.int32), partial_shape(element_shape))
    return handle.resized(last), item


@op("TensorListResize", "input_handle: variant, size: int32 -> output_handle: variant")
def resize(handle: TensorList, size: Value) -> TensorList:
    return checked(handle).resized(p.scalar(size))


@op(
    "TensorListElementShape", "input_handle: variant -> element_shape: shape_type", shape_type=INDEX
)
def element_shape_of(handle: TensorList, *, shape_type: DType) -> Value:
    shape = checked(handle).element_shape
    sizes = -1 if shape.rank is None else [-1 if size is None else size for size in shape]
    return p.constant(sizes, shape_type.numpy)


@op(
    "TensorListGather",
    "input_handle: variant, indices: int32, element_shape: int32 -> values: element_dtype",
)
def gather(
    handle: TensorList, indices: Value, element_shape: Value, *, element_dtype: DType
) -> Value:
    return checked(handle, element_dtype).gather(indices, partial_shape(element_shape))


@op(
    "TensorListScatter",
    "tensor: element_dtype, indices: int32, element_shape: shape_type -> output_handle: variant",
    shape_type=INDEX,
)
@op(
    "TensorListScatterV2",
    "tensor: element_dtype, indices: int32, element_shape: shape_type, num_elements: int32"
    " -> output_handle: variant",
    shape_type=INDEX,
)
def scatter(
    tensor: Value, indices: Value, element_shape: Value, num_elements: Value | None = None
) -> TensorList:
    count = -1 if num_elements is None else p.scalar(num_elements)
    made = TensorList(tensor.dtype, partial_shape(element_shape))
    return (made.reaching(indices) if count == -1 else made.resized(count)).scatter(indices, tensor)


@op(
    "TensorListScatterIntoExistingList",
    "input_handle: variant, tensor: element_dtype, indices: int32 -> output_handle: variant",
)
def scatter_into(
    handle: TensorList, tensor: Value, indices: Value, *, element_dtype: DType
) -> TensorList:
    return checked(handle, element_dtype).reaching(indices).scatter(indices, tensor)


@op(
    "TensorListConcat",
    "input_handle: variant -> tensor: element_dtype, lengths: int64",
    element_shape=TensorShape(None),
)
def concat(
    handle: TensorList, *, element_dtype: DType, element_shape: TensorShape
) -> tuple[Value, Value]:
    return checked(handle, element_dtype).concatenate(element_shape)


@op(
    "TensorListConcatV2",
    "input_handle: variant, element_shape: shape_type, leading_dims: int64"
    " -> tensor: element_dtype, lengths: int64",
    shape_type=INDEX,
)
def concat_v2(
    handle: TensorList, element_shape: Value, leading_dims: Value, *, element_dtype: DType
) -> tuple[Value, Value]:
    shape = partial_shape(element_shape)
    return checked(handle, element_dtype).concatenate(shape, p.ints(leading_dims))


@op(
    "TensorListSplit",
    "tensor: element_dtype, element_shape: shape_type, lengths: int64 -> output_handle: variant",
    shape_type=INDEX,
)
def split(tensor: Value, element_shape: Value, lengths: Value) -> TensorList:
    runs, shape = pieces(p.ints(lengths), tensor.shape), partial_shape(element_shape)
    shape.with_rank_at_least(1)[1:].assert_is_compatible_with(tensor.shape[1:])
    return TensorList(tensor.dtype, shape).with_rows([tensor[rows] for rows in runs])


@op(
    "TensorListConcatLists",
    "input_a: variant, input_b: variant -> output: variant",
    element_dtype=DType,
)
def concat_lists(first: TensorList, second: TensorList, *, element_dtype: DType) -> TensorList:
    if checked(first, element_dtype).element_shape != checked(second, element_dtype).element_shape:
        raise ShapeError(
            f"the element shapes {first.element_shape} and {second.element_shape} differ"
        )
    return first.with_rows(first.rows() + second.rows())
