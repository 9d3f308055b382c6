import tenfold
from tests.outcomes import Programs, raised

program, mistake = Programs(), Programs()


def hidden(tf, value, shape=None):
    """A tensor whose value, and perhaps shape, a trace does not know."""
    value = tf.constant(value)
    if tf.executing_eagerly():
        return value
    return tf.raw_ops.PlaceholderWithDefault(input=value, shape=shape or value.shape)


@program
def cond(tf):
    x = hidden(tf, [1.0, 2.0])
    first = tf.cond(x[0] > 0, lambda: {"a": x * 2, "b": None}, lambda: {"a": x[:1], "b": None})
    return first, tf.cond(x[0] > 5, lambda: (x, x[0]), lambda: (-x, x[1]))


@program
def untaken_branches_do_not_fail(tf):
    x = hidden(tf, [1, 2])
    return tf.cond(x[0] > 1, lambda: tf.gather(x, x[1] + 5), lambda: x[0])


@program
def cases(tf):
    x = hidden(tf, 2)
    pairs = [(x > 5, lambda: x * 10), (x > 1, lambda: x + 1), (x > 0, lambda: x)]
    branches = [lambda: x, lambda: x * 2, lambda: x * 3]
    return (
        [tf.case(pairs), tf.case(pairs[:1], lambda: -x, exclusive=True)],
        [tf.switch_case(x + shift, branches) for shift in (-3, -1, 4)],
        tf.switch_case(x, {1: branches[0], 0: branches[1]}, lambda: x * 7),
    )


@program
def while_loops(tf):
    n = hidden(tf, 4)
    nested = tf.while_loop(
        lambda i, s: i < n, lambda i, s: (i + 1, {"a": s["a"] * 2.0}), [0, {"a": tf.ones(2)}]
    )
    limited = tf.while_loop(lambda i: True, lambda i: (i + 2,), (n,), maximum_iterations=3)
    return nested, limited, tf.while_loop(lambda i: i < 0, lambda i: [i + 1], [n])


@program
def shape_invariants(tf):
    return tf.while_loop(
        lambda i, x: i < 3,
        lambda i, x: (i + 1, tf.concat([x, x], 0)),
        (0, tf.ones([1, 2])),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, 2])),
    )


@program
def tensor_arrays(tf):
    x = hidden(tf, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]])
    rows = tf.TensorArray(tf.float32, 3, clear_after_read=False).unstack(x)
    grown = tf.TensorArray(tf.int32, 0, dynamic_size=True).write(0, 5).write(2, 7)
    placed = tf.TensorArray(tf.float32, 3).scatter([2, 0, 1], x)
    runs = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    read = rows.read(1), rows.gather([2, 0]), rows.concat(), rows.size(), str(rows.stack().shape)
    return read[:4], tf.constant(read[4]), grown.stack(), placed.stack(), runs.read(1)


@program
def maps(tf):
    x = hidden(tf, [[1, 2], [3, 4]], [None, 2])
    signature = {"s": tf.float32, "v": tf.TensorSpec([2], tf.int32)}
    return (
        tf.map_fn(lambda row: row * 2, x),
        tf.map_fn(lambda p: p[0] + p[1], (x, x[:, 0]), fn_output_signature=tf.int32),
        tf.map_fn(lambda row: {"s": 1.5, "v": -row}, x, fn_output_signature=signature),
        tf.map_fn(lambda value: value + 1, x[:0, 0]),
        tf.vectorized_map(lambda p: (p[0] * p[1], tf.cast(p[0], tf.float32)), (x, x[:1])),
    )


@program
def ragged_maps(tf):
    rows = tf.ragged.constant([[1, 2], [], [3]])
    spec = tf.RaggedTensorSpec([None], tf.int32)
    return (
        tf.map_fn(tf.reduce_sum, rows, fn_output_signature=tf.int32),
        tf.map_fn(lambda row: row + 1, rows),
        tf.map_fn(tf.range, hidden(tf, [2, 0, 1]), fn_output_signature=spec),
    )


@program
def scans_and_folds(tf):
    x = hidden(tf, [1, 2, 3, 4], [None])
    start = tf.constant(0), tf.constant(1)
    return (
        [tf.scan(lambda a, b: 2 * a + b, x, reverse=reverse) for reverse in (False, True)],
        tf.scan(lambda a, _: (a[1], a[0] + a[1]), x, start),
        [tf.foldl(lambda a, b: 2 * a + b, x), tf.foldr(lambda a, b: 2 * a + b, x, start[1])],
    )


@program
def gradients(tf):
    x = hidden(tf, [0.5, 1.5, 2.0])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.scan(lambda a, b: a * b, tf.map_fn(tf.sin, x))
        y = tf.cond(y[0] > 0, lambda: y * x, lambda: y)
    return tape.gradient(y, x)


test_eagerly = program.test()
test_traced = program.test(lambda tf, program: tf.function(lambda: program(tf), autograph=False)())


@mistake
def branches_of_two_dtypes(tf):
    tf.cond(hidden(tf, True), lambda: 1, lambda: 1.0)


@mistake
def branches_of_two_structures(tf):
    tf.cond(hidden(tf, True), lambda: {"a": 1}, lambda: {"b": 1})


@mistake
def a_shape_that_grows(tf):
    tf.while_loop(lambda x: tf.size(x) < 4, lambda x: [tf.concat([x, x], 0)], [tf.ones(1)])


@mistake
def a_dtype_that_changes(tf):
    tf.while_loop(lambda x: x < 4, lambda x: [tf.cast(x, tf.float32)], [tf.constant(1)])


@mistake
def elements_of_two_shapes(tf):
    tf.TensorArray(tf.float32, 2).write(0, [1.0]).write(1, [1.0, 2.0])


@mistake
def an_assertion_that_nothing_waits_for(tf):
    tf.Assert(hidden(tf, False), ["no"])


test_mistakes = mistake.test(
    lambda tf, program: raised(tf.function(lambda: program(tf), autograph=False))
)


def test_exclusive_cases_are_checked():
    pairs = [(tenfold.constant(True), lambda: 1)] * 2
    assert raised(tenfold.case, pairs, exclusive=True) == "InvalidArgumentError"


def test_a_group_runs_its_inputs_in_a_session():
    tf = tenfold
    with tf.Graph().as_default():
        flag = tf.compat.v1.placeholder(tf.bool)
        both = tf.group(tf.no_op(), [tf.Assert(flag, ["grouped"])])
        chosen = tf.cond(flag, lambda: 1, lambda: 2)
        with tf.compat.v1.Session() as session:
            assert session.run([both, chosen], {flag: True}) == [None, 1]
            assert raised(session.run, both, {flag: False}) == "InvalidArgumentError"
