"""Tensor lists, TensorArrays, stacks and optionals, which only make sense several ops at a time."""

from tests.ops.table import Case, normal, table_test

BAD = "InvalidArgumentError"


def listed(tf, x):
    return tf.raw_ops.TensorListFromTensor(tensor=x, element_shape=-1)


def stacked(tf, handle, shape=-1):
    return tf.raw_ops.TensorListStack(
        input_handle=handle, element_shape=shape, element_dtype=tf.float32
    )


def reserve_set_get(tf, x, index=1, shape=-1, **attrs):
    ops, kind = tf.raw_ops, {"element_dtype": x.dtype}
    handle = ops.TensorListReserve(element_shape=shape, num_elements=3, **kind)
    handle = ops.TensorListSetItem(input_handle=handle, index=index, item=x, **attrs)
    return [
        *(
            ops.TensorListGetItem(input_handle=handle, index=i, element_shape=-1, **kind)
            for i in (0, 1)
        ),
        ops.TensorListStack(input_handle=handle, element_shape=-1, **kind),
        ops.TensorListLength(input_handle=handle),
        ops.TensorListElementShape(input_handle=handle, shape_type=tf.int64),
    ]


def push_and_pop(tf, *items, limit=-1, pops=1):
    ops, kind = tf.raw_ops, {"element_dtype": tf.float32}
    handle = ops.EmptyTensorList(element_shape=[-1], max_num_elements=limit, **kind)
    for item in items:
        handle = ops.TensorListPushBack(input_handle=handle, tensor=item)
    for _ in range(pops):
        handle, item = ops.TensorListPopBack(input_handle=handle, element_shape=-1, **kind)
    return item, stacked(tf, handle)


def list_of_lists(tf, x):
    ops, kind = tf.raw_ops, {"element_dtype": tf.variant}
    outer = ops.EmptyTensorList(element_shape=-1, max_num_elements=-1, **kind)
    outer = ops.TensorListPushBack(input_handle=outer, tensor=listed(tf, x))
    return stacked(tf, ops.TensorListPopBack(input_handle=outer, element_shape=-1, **kind)[1])


def long_list(tf, x):
    """It is set, popped and grown across the blocks that its items are kept in."""
    ops, kind = tf.raw_ops, {"element_dtype": x.dtype}
    handle = ops.TensorListReserve(element_shape=-1, num_elements=513, **kind)
    for i, index in enumerate([255, 256, 511, 512]):
        handle = ops.TensorListSetItem(input_handle=handle, index=index, item=x[i])
    for _ in range(2):
        handle, _ = ops.TensorListPopBack(input_handle=handle, element_shape=-1, **kind)
    for i in range(3):
        handle = ops.TensorListPushBack(input_handle=handle, tensor=x[i])
    return stacked(tf, ops.TensorListResize(input_handle=handle, size=800))


def ensured(tf, x):
    return stacked(tf, tf.raw_ops.EnsureShape(input=listed(tf, x), shape=[]))


def resize(tf, x, size):
    return stacked(tf, tf.raw_ops.TensorListResize(input_handle=listed(tf, x), size=size))


def gather(tf, x, indices):
    return tf.raw_ops.TensorListGather(
        input_handle=listed(tf, x), indices=indices, element_shape=-1, element_dtype=x.dtype
    )


def scatter(tf, x, indices, count=-1):
    ops, given = tf.raw_ops, {"tensor": x, "indices": indices}
    handles = [
        ops.TensorListScatter(element_shape=-1, **given),
        ops.TensorListScatterV2(element_shape=-1, num_elements=count, **given),
        ops.TensorListScatterIntoExistingList(input_handle=listed(tf, x), **given),
    ]
    read = {"indices": indices, "element_shape": -1, "element_dtype": x.dtype}
    return [
        (ops.TensorListGather(input_handle=each, **read), ops.TensorListLength(input_handle=each))
        for each in handles
    ]


def split_and_concat(tf, x, lengths):
    ops, kind = tf.raw_ops, {"element_dtype": x.dtype}
    handle = ops.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=lengths)
    longer = ops.TensorListResize(input_handle=handle, size=3)
    return [
        ops.TensorListConcat(input_handle=handle, **kind),
        ops.TensorListConcatV2(
            input_handle=longer, element_shape=-1, leading_dims=[*lengths, 2], **kind
        ),
    ]


def concat(tf, x):
    return tf.raw_ops.TensorListConcat(input_handle=listed(tf, x), element_dtype=x.dtype)


def join_and_add(tf, x, y):
    ops, a, b = tf.raw_ops, listed(tf, x), listed(tf, y)
    joined = ops.TensorListConcatLists(input_a=a, input_b=b, element_dtype=x.dtype)
    return [stacked(tf, each) for each in (joined, ops.AddN(inputs=[a, b]), ops.ZerosLike(x=a))]


def array_of(tf, x, indices=(0, 1), **attrs):
    handle, flow = tf.raw_ops.TensorArrayV3(size=2, dtype=x.dtype, **attrs)
    flow = tf.raw_ops.TensorArrayScatterV3(handle=handle, indices=indices, value=x, flow_in=flow)
    return {"handle": handle, "flow_in": flow}


def array_reads(tf, x, reads, **attrs):
    array = array_of(tf, x, **attrs)
    items = [tf.raw_ops.TensorArrayReadV3(index=i, dtype=x.dtype, **array) for i in reads]
    return items, tf.raw_ops.TensorArraySizeV3(**array)


def array_split(tf, x, lengths):
    ops = tf.raw_ops
    handle, flow = ops.TensorArrayV3(size=2, dtype=x.dtype)
    flow = ops.TensorArraySplitV3(handle=handle, value=x, lengths=lengths, flow_in=flow)
    results = ops.TensorArrayConcatV3(handle=handle, flow_in=flow, dtype=x.dtype)
    ops.TensorArrayCloseV3(handle=handle)
    return results


def array_gradient(tf, x, row):
    ops, forward = tf.raw_ops, array_of(tf, x)
    for _ in range(2):
        handle, flow = ops.TensorArrayGradV3(source="gradients", **forward)
        flow = ops.TensorArrayWriteV3(handle=handle, index=1, value=row, flow_in=flow)
    return ops.TensorArrayGatherV3(handle=handle, indices=[0, 1], flow_in=flow, dtype=x.dtype)


def stack(tf, *items, limit=-1, pops=2):
    ops = tf.raw_ops
    handle = ops.StackV2(max_size=limit, elem_type=tf.float32)
    pushed = [ops.StackPushV2(handle=handle, elem=item) for item in items]
    popped = [ops.StackPopV2(handle=handle, elem_type=tf.float32) for _ in range(pops)]
    ops.StackCloseV2(handle=handle)
    return pushed, popped


def optional(tf, *items, shape=None):
    ops = tf.raw_ops
    held = ops.OptionalFromValue(components=items) if items else ops.OptionalNone()
    value = ops.OptionalGetValue(optional=held, output_types=[tf.float32], output_shapes=[shape])
    return value, [ops.OptionalHasValue(optional=x) for x in (held, ops.OptionalNone())]


ROWS = normal(2, 3)
CASES = [
    Case(reserve_set_get, ROWS, dtypes=["float32", "int32"]),
    Case(reserve_set_get, ROWS, shape=[-1, 3], id="partial-shape"),
    Case(reserve_set_get, ROWS, shape=[4], raises=BAD, id="wrong-shape"),
    Case(reserve_set_get, ROWS, index=3, raises=BAD, id="out-of-range"),
    Case(reserve_set_get, ROWS, index=4, resize_if_index_out_of_bounds=True, id="grows"),
    Case(push_and_pop, normal(2), normal(2), normal(3)),
    Case(push_and_pop, normal(2), normal(3), normal(3), raises=BAD, id="ragged"),
    Case(push_and_pop, normal(2), normal(2), limit=1, raises=BAD, id="full"),
    Case(push_and_pop, normal(2), pops=2, raises=BAD, id="empty"),
    Case(list_of_lists, ROWS),
    Case(resize, ROWS, 1, id="shorter"),
    Case(resize, ROWS, 4, id="longer"),
    Case(resize, ROWS, -1, raises=BAD, id="negative"),
    Case(gather, ROWS, [1, 1, 0]),
    Case(gather, ROWS, [2], raises=BAD, id="out-of-range"),
    Case(scatter, ROWS, [3, 0]),
    Case(scatter, ROWS, [1, 0], 3, id="sized"),
    Case(scatter, ROWS, [3, 0], 2, raises=BAD, id="too-short"),
    Case(scatter, ROWS, [-1, 0], raises=BAD, id="negative"),
    Case(split_and_concat, normal(4, 2), [1, 3]),
    Case(split_and_concat, normal(4, 2), [1, 2], raises=BAD, id="rows-left"),
    Case(concat, normal(2, 3, 2)),
    Case(concat, normal(2), raises=BAD, id="scalars"),
    Case(join_and_add, ROWS, ROWS),
    Case(join_and_add, ROWS, normal(3, 3), raises=BAD, id="lengths-differ"),
    Case(array_reads, ROWS, [1, 0]),
    Case(array_reads, ROWS, [1, 1], raises=BAD, id="cleared"),
    Case(array_reads, ROWS, [1, 1], clear_after_read=False, id="kept"),
    Case(array_reads, ROWS, [], indices=[1, 1], raises=BAD, id="written-twice"),
    Case(array_reads, ROWS, [], indices=[0, 3], raises=BAD, id="fixed-size"),
    Case(
        array_reads, ROWS, [1, 3], indices=[0, 3], dynamic_size=True, element_shape=[3], id="grows"
    ),
    Case(array_split, normal(4, 2), [3, 1]),
    Case(array_split, normal(4, 2), [2, 1, 1], raises=BAD, id="too-many"),
    Case(array_gradient, ROWS, normal(3)),
    Case(stack, ROWS, normal(4)),
    Case(stack, ROWS, ROWS, limit=1, raises=BAD, id="full"),
    Case(stack, ROWS, raises=BAD, id="empty"),
    Case(optional, ROWS),
    Case(optional, ROWS, shape=[2], raises=BAD, id="wrong-shape"),
    Case(optional, raises=BAD, id="none"),
    Case(long_list, normal(4)),
    Case(ensured, normal(2)),
]

test_matches_tensorflow = table_test(CASES)
