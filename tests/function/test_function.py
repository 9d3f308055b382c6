import collections
import gc
import inspect
import operator
import sys
import traceback
import weakref

import numpy as np
import pytest

import tenfold
from tenfold.runtime.routine import Routine
from tests.outcomes import Programs, raised

program = Programs()
Pair = collections.namedtuple("Pair", "a b")


def counts(function, calls):
    seen = []
    for arguments in calls:
        function(*arguments)
        seen.append(function.experimental_get_tracing_count())
    return seen


@program
def cache_keys(tf):
    c = tf.constant
    values = [c(1.0), c(2.0), np.float32(3), c([1.0]), np.ones(1, "f"), c(1), 1, 1, 2, "a", None]
    values += [[c(1.0), 2], [c(3.0), 2], (c(1.0), 2), {"a": c(1), "b": 1}, {"b": 1, "a": c(2)}]
    values += [float("nan"), float("nan"), object()]
    return counts(tf.function(lambda x: 0), [(value,) for value in values])


@program
def defaults_and_keywords(tf):
    f = tf.function(lambda x, y=2.0, *rest, z=1.0, **more: x * y + z + len(rest) + len(more))
    x = tf.constant(3.0)
    results = [f(x), f(x=x), f(x, 2.0), f(y=x, x=x + 1), f(y=x, x=x + 1), f(x, x, 1, 2, z=x, w=0)]
    return results, f.experimental_get_tracing_count(), raised(f), raised(f, x, x=x)


@program
def structured_results(tf):
    f = tf.function(lambda x: {"p": Pair(x, None), "q": [1, 2.5, "s", np.ones(2)], "r": ()})
    result = f(tf.constant(1))
    return result, type(result["p"]).__name__, raised(tf.function(lambda: object()))


@program
def reduce_retracing(tf):
    shapes = []
    f = tf.function(lambda x: shapes.append(str(x.shape)), reduce_retracing=True)
    for shape in (2, 3), (4, 3), (5, 3), (5, 1), (2,), (7, 7, 7):
        f(tf.zeros(shape))
    return shapes


@program
def general_traces_serve_calls(tf):
    f = tf.function(lambda x: x.shape[0] is None)
    f.get_concrete_function(tf.TensorSpec([None]))
    return f(tf.zeros(3)), f.experimental_get_tracing_count()


@program
def input_signature(tf):
    f = tf.function(lambda x, k=2: x * k, input_signature=[tf.TensorSpec([None])])
    results = [f([1, 2]), f(np.ones(3)), f(np.ones(3)), f(x=tf.ones(1)), f(tf.Variable([4.0]))]
    wrong = [raised(f, tf.ones([2, 2])), raised(f, tf.constant([1]))]
    return results, wrong, f.experimental_get_tracing_count(), raised(tf.function, abs, [1])


@program
def concrete_functions(tf):
    v = tf.Variable(2.0)
    f = tf.function(lambda x, power: v * x**power)
    g = f.get_concrete_function(tf.TensorSpec([None]), 2)
    (spec, power), _ = g.structured_input_signature
    names = [x.name for x in g.inputs[:1] + g.outputs]
    described = repr(spec), power, names, str(g.output_shapes), len(g.captured_inputs)
    x = tf.constant([3.0])
    return g(x, 2), g(x), g(x=x), described, g.variables[0] is v, raised(g, x, 3)


@program
def composite_tensors(tf):
    f = tf.function(lambda x: (x.with_values(x.values * 2), str(x.shape)))
    sparse = tf.SparseTensor([[0, 1]], [3], [2, 2])
    slices = tf.IndexedSlices(tf.ones([1, 2]), tf.constant([1]), tf.constant([3, 2]))
    return f(tf.ragged.constant([[1], [2, 3]])), f(sparse), tf.function(lambda x: -x)(slices)


@program
def effects_keep_their_order(tf):
    u, v, w = tf.Variable(2), tf.Variable(1), tf.Variable(0)

    @tf.function
    def inner(other):
        other.assign(other * 3)

    @tf.function
    def f(other):
        first = v + 0
        v.assign_add(1)
        inner(other)
        w.assign(v + other)
        v.assign_sub(2)
        return first, other + 0

    return [f(u) for _ in range(3)], f(tf.Variable(7)), u, v, w


@program
def control_dependencies_from_outside_a_branch(tf):
    v = tf.Variable(1.0)

    @tf.function
    def f(x):
        earlier = [tf.Assert(x > 0, [x]), v.assign_add(1.0)]

        def branch():
            with tf.control_dependencies(earlier):
                return x + v

        result = tf.cond(x > 0, branch, lambda: x)
        tf.group(v.assign_add(1.0))
        return result

    return f(tf.constant(1.0)), v


@program
def captures(tf):
    c = tf.constant([1.0, 2.0])

    @tf.function
    def f(x):
        y = x * c
        return tf.function(lambda: y + c)()

    with tf.GradientTape() as tape:
        tape.watch(c)
        result = f(tf.constant(3.0))
    return result, tape.gradient(result, c)


@program
def variables_on_the_first_call(tf):
    class Model:
        v = None

        @tf.function
        def step(self, x):
            if self.v is None:
                self.v = tf.Variable(tf.ones_like(x) * 2)
            return self.v.assign_add(x)

    a, b, x = Model(), Model(), tf.constant([1.0])
    results = a.step(x), a.step(x), b.step(x), a.step.experimental_get_tracing_count()
    return results, raised(tf.function(lambda: tf.Variable(1.0) + 1))


@program
def init_scope(tf):
    seen = []

    @tf.function
    def f():
        seen.extend([tf.inside_function(), tf.executing_eagerly()])
        with tf.init_scope():
            seen.extend([tf.inside_function(), tf.executing_eagerly(), tf.add(1, 2).numpy()])

    return f(), seen


@program
def run_functions_eagerly(tf):
    f = tf.function(lambda x: tf.constant(tf.executing_eagerly()))
    x = tf.constant(1)
    before = [f(x) for _ in range(3)]
    tf.config.run_functions_eagerly(True)
    try:
        during = f(x), f(x), tf.config.functions_run_eagerly()
    finally:
        tf.config.run_functions_eagerly(False)
    return before, during, f(x)


@program
def random_ops_draw_again(tf):
    f = tf.function(lambda: tf.random.uniform([8]))
    return len({f().numpy().tobytes() for _ in range(4)})


@program
def leaked_tensors(tf):
    leaked = []
    tf.function(lambda x: leaked.append(x + 1))(tf.constant(1))
    with pytest.raises((TypeError, ValueError), match=r"scope|outside"):
        tf.function(lambda: leaked[0] + 1)()


@program
def callbacks(tf):
    seen = []

    def fail(error):
        raise error

    @tf.function
    def f(x):
        tf.py_function(lambda x: seen.append(x.numpy().tolist()), [x], [])
        total, text = tf.numpy_function(lambda x: (x.sum(), b"t"), [x], [tf.float32, tf.string])
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.py_function(lambda x, n: x * x * float(n), [x, 3.0], tf.float32)
        return total, text, y, tape.gradient(y, x)

    wrong = [
        raised(tf.function(lambda e=e: tf.py_function(lambda: fail(e), [], tf.int32)))
        for e in (ValueError, KeyError)
    ]
    wrong.append(raised(tf.function(lambda: tf.numpy_function(float, [1], tf.float32))))
    twice = tf.py_function(Tout=tf.int32)(lambda x: x * 2)
    return f(tf.ones(2)), f(tf.zeros(2)), seen, wrong, twice(tf.constant(2))


test_matches_tensorflow = program.test()


def test_print(tensorflow, capfd):
    def printed(tf):
        @tf.function
        def f(x):
            tf.print(
                "x:", x, {"k": x[0], "n": "s"}, tf.constant("b"), 1.5, output_stream=sys.stdout
            )
            tf.print(tf.constant("alone"), end="!\n", output_stream=sys.stdout)
            tf.print(x, [x[1]], sep="|", summarize=-1, output_stream=sys.stdout)

        f(tf.range(9))
        f(tf.range(9) + 1)
        return capfd.readouterr().out

    assert printed(tenfold) == printed(tensorflow) != ""


def test_effects_keep_their_order_when_an_argument_is_also_captured():
    v = tenfold.Variable(1)

    @tenfold.function
    def f(alias):
        v.assign_add(1)
        alias.assign(alias * 3)
        v.assign_sub(2)
        return alias + 0

    assert [int(f(v)) for _ in range(3)] == [4, 13, 40]


def test_python_flags_select_their_trace():
    f = tenfold.function(lambda flag, x: tenfold.constant(repr(flag)))
    flags = [True, 1, False, 0, None, "a"] * 3
    assert [f(flag, tenfold.ones(1)).numpy().decode() for flag in flags] == list(map(repr, flags))


def test_an_error_points_at_the_users_line():
    def inner(x):
        if x[0, 0] > 0:
            x = tenfold.matmul(x, x)
        return x

    with pytest.raises(ValueError, match="MatMul") as caught:
        tenfold.function(lambda x: inner(x))(tenfold.ones([2, 3]))
    frames = traceback.extract_tb(caught.tb)
    assert frames[-1].line == "x = tenfold.matmul(x, x)"
    assert sum(frame.filename != __file__ for frame in frames) == 1


def test_a_method_does_not_keep_its_instance():
    class Model:
        @tenfold.function
        def step(self, x):
            return x + 1

    assert list(inspect.signature(Model().step).parameters) == ["x"]
    assert int(Model().step(tenfold.constant(1))) == 2
    model = Model()
    model.step(tenfold.constant(1))
    reference = weakref.ref(model)
    del model
    gc.collect()
    assert reference() is None


def test_jit_compile_compiles_at_once(monkeypatch):
    monkeypatch.delenv("TENFOLD_COMPILE", raising=False)
    x = tenfold.ones(3)
    monkeypatch.setattr(Routine, "interpret", None)
    assert tenfold.function(lambda x: x + x, jit_compile=True)(x).numpy().tolist() == [2, 2, 2]


def test_tensorflow_runs_a_traced_graph(tensorflow):
    tf = tenfold
    halve = tf.function(lambda x: x / 2)

    @tf.function
    def f(x):
        rows = tf.TensorArray(tf.float32, 3)
        for i in tf.range(3):
            x = halve(x) if x[0] > 2 else x + 1
            rows = rows.write(i, x)
        return rows.stack()

    x = np.array([5.0, 1.0], np.float32)
    expected = f(x)
    data = f.get_concrete_function(x).graph.as_graph_def().SerializeToString()
    for module in tensorflow, tenfold:
        with module.Graph().as_default():
            module.import_graph_def(module.compat.v1.GraphDef.FromString(data), name="")
            with module.compat.v1.Session() as session:
                np.testing.assert_allclose(session.run("Identity:0", {"x:0": x}), expected)


def test_a_graph_from_a_file_cannot_call_python():
    f = tenfold.function(lambda: tenfold.py_function(int, [], tenfold.int32))
    graph_def = f.get_concrete_function().graph.as_graph_def()
    with tenfold.Graph().as_default(), pytest.raises(Exception, match="may not call Python"):
        tenfold.import_graph_def(graph_def, name="")
        tenfold.compat.v1.Session().run("Identity:0")


NAMES = """
    function cond case switch_case while_loop map_fn scan foldl foldr vectorized_map py_function
    numpy_function no_op TensorArray.__init__ TensorArray.write TensorArraySpec.__init__
    autograph.experimental.set_loop_options autograph.to_graph config.run_functions_eagerly
"""


@pytest.mark.parametrize("name", NAMES.split())
def test_signatures(name, tensorflow):
    ours, theirs = (
        inspect.signature(operator.attrgetter(name)(tf)) for tf in (tenfold, tensorflow)
    )
    assert list(ours.parameters) == list(theirs.parameters)


@pytest.mark.parametrize("read", ["np.array(v)", "tf.constant(v)", "tf.constant([v, v])"])
def test_a_trace_cannot_freeze_a_variable_by_mistake(tensorflow, read):
    for tf in tensorflow, tenfold:
        body = eval(f"lambda: {read}", {"np": np, "tf": tf, "v": tf.Variable(1.0)})
        with pytest.raises(NotImplementedError):
            tf.function(body, autograph=False)()
