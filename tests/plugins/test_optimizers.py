"""Plugins' graph optimizers, and the switches for passes."""

import re
from pathlib import Path

import numpy as np
import pytest
from tenfold.extend import register_optimizer

import tenfold as tf
from tenfold.compiler import regions
from tenfold.compiler.passes.rewriting import Pass, disabled_passes
from tenfold.runtime.optimizers import OPTIONAL_PASSES

errors, v1 = tf.errors, tf.compat.v1
set_options = tf.config.optimizer.set_experimental_options


def sines_to_cosines(graph_def, item):
    for node in graph_def.node:
        node.op = "Cos" if node.op == "Sin" else node.op
    return graph_def


def padded(graph_def, item):
    """Changes every graph, but no result."""
    nodes = [graph_def.node.pop() for _ in range(len(graph_def.node))]
    graph_def.node.extend(nodes)
    graph_def.node.add(name="padding", op="NoOp")
    return graph_def


def test_it_reaches_calls_branches_loops_and_models_but_not_eager_ops(tmp_path, mode):
    def program(wave, x):
        y = tf.cond(x > 0, lambda: tf.function(wave)(x), lambda: x)
        return tf.while_loop(lambda i, y: i < 2, lambda i, y: (i + 1, wave(y)), (0, y))[1]

    module, x = tf.Module(), tf.constant(0.5)
    module.f = tf.function(lambda x: program(tf.sin, x), [tf.TensorSpec([])])
    register_optimizer("cosines")(sines_to_cosines)
    tf.saved_model.save(module, str(tmp_path))
    wanted = np.cos(np.cos(np.cos(0.5)))
    assert np.allclose([module.f(x), tf.saved_model.load(str(tmp_path)).f(x)], wanted)
    assert np.allclose(tf.sin(x), np.sin(0.5))
    set_options({"cosines": False})
    assert np.allclose(tf.saved_model.load(str(tmp_path)).f(x), np.sin(np.sin(np.sin(0.5))))


def assorted_results(tf):
    variable, calls = tf.Variable([1.0, 2.0]), []
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [5.0]), -1.0)

    @tf.custom_gradient
    def steep(x):
        return x * 1, lambda upstream: upstream * 7

    @tf.function
    def step(x, unused):
        before = variable * 1
        variable.assign_add(x)
        with tf.GradientTape() as tape:
            y = steep(variable * x)
        tf.numpy_function(calls.append, [before], [])
        total = tf.data.Dataset.range(4).map(lambda n: n * 2).reduce(np.int64(0), tf.add)
        noise = tf.random.uniform([2], seed=1)
        found = table.lookup(tf.constant(["a", "b"]))
        return x, before, before, tape.gradient(y, variable), total, noise, found

    tf.random.set_seed(3)
    results = [step(tf.constant([n, 1.0]), tf.constant(0)) for n in (1.0, 2.0)]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        counter = tf.compat.v1.Variable(1.0, use_resource=False)
        first, second = tf.split(tf.constant([1.0, 2.0]), 2)
        result = tf.compat.v1.assign_add(counter, tf.reduce_sum(first + second))
        session.run(counter.initializer)
        results += [[session.run(result, {first: [10.0]}), *session.run([first, counter])]]
    return [np.asarray(x) for row in [*results, calls] for x in row]


def test_a_rewritten_graph_keeps_its_state_order_and_callbacks(tensorflow):
    register_optimizer("padded")(padded)
    register_optimizer("again")(lambda graph_def, item: graph_def)
    for found, wanted in zip(assorted_results(tf), assorted_results(tensorflow), strict=True):
        np.testing.assert_allclose(found, wanted)


def test_the_item_describes_a_run():
    items = []

    @register_optimizer("looks")
    def looks(graph_def, item):
        assert tf.function(tf.abs)(-1) == 1  # which does not come back here
        items.append((item, [node.name for node in graph_def.node]))
        return graph_def

    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 2], name="x")
        y, _ = tf.transpose(x, name="y"), tf.exp(x, name="unneeded")
        for _ in range(2):
            session.run([y, tf.no_op("target") if not items else "target"], {x: [[1, 2]]})
    item, names = items[0]
    assert (item.feeds, item.fetches) == (["x:0"], ["y:0", "target"])
    assert item.preserved == ["target", "x", "y"] and "unneeded" not in names
    assert item.graph().get_tensor_by_name("y:0").shape.as_list() == [2, None]


def _without(name):
    return lambda graph: graph.node.remove(next(x for x in graph.node if x.name == name))


def _with(name, **fields):
    def change(graph):
        node = next(x for x in graph.node if x.name == name)
        list(map(node.ClearField, fields))
        node.MergeFrom(type(node)(**fields))

    return change


@pytest.mark.parametrize(
    ("damage", "kind", "words"),
    [
        (_without("y"), errors.InvalidArgumentError, "dropped the fetched node 'y'"),
        (_without("x"), errors.InvalidArgumentError, "dropped the fed node 'x'"),
        (_without("middle"), errors.InvalidArgumentError, "no tensor 'middle'"),
        (_with("middle", op="Absent"), errors.NotFoundError, "Absent"),
        (_with("middle", input=["y"]), errors.InvalidArgumentError, "cycle"),
        (_with("y", op="IsNan"), errors.InvalidArgumentError, "no longer a float32"),
        (lambda graph: 1 / 0, errors.InternalError, "ZeroDivisionError"),
        (None, errors.InvalidArgumentError, "None, not a GraphDef"),
    ],
)
def test_a_faulty_optimizer_is_named_and_the_session_stays_usable(damage, kind, words):
    register_optimizer("faulty")(lambda graph, item: damage and [damage(graph), graph][1])
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, name="x")
        y = tf.negative(tf.abs(x, name="middle"), name="y")
        with pytest.raises(kind, match=f"'faulty'.*{words}"):
            session.run(y, {x: 2})
        set_options({"faulty": False})
        assert session.run(y, {x: 2}) == -2


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_model_keeps_its_limits_and_a_program_its_rights(tmp_path, is_renamed):
    @register_optimizer("renames")
    def renames(graph_def, item):
        for node in list(graph_def.node):
            if node.op == "ReadFile" and is_renamed:
                graph_def.node.add(name="new", op="ReadFile", input=node.input)
                node.op, node.input[:] = "Identity", ["new"]
                node.attr["T"].type = tf.string.as_datatype_enum
        return padded(graph_def, item)

    (secret := tmp_path / "secret").write_text("abc")
    module = tf.Module()
    module.f = tf.function(lambda: tf.io.read_file(str(secret)), [])
    assert module.f() == b"abc"
    tf.saved_model.save(module, str(tmp_path / "model"))
    with pytest.raises(errors.PermissionDeniedError):
        tf.saved_model.load(str(tmp_path / "model")).f()


def test_a_node_that_is_inlined_from_a_model_keeps_its_limits(tmp_path):
    (secret := tmp_path / "secret").write_text("abc")
    module = tf.Module()
    module.f = tf.function(lambda: tf.io.read_file(str(secret)), [])
    tf.saved_model.save(module, str(tmp_path / "model"))
    model = tf.saved_model.load(str(tmp_path / "model"))

    @register_optimizer("inlines")
    def inlines(graph_def, item):
        bodies = [node for each in graph_def.library.function for node in each.node_def]
        for node in list(graph_def.node):
            if node.op.endswith("PartitionedCall"):
                graph_def.node.append(path := next(x for x in bodies if x.op == "Const"))
                node.CopyFrom(type(node)(name=node.name, op="ReadFile", input=[path.name]))
        return graph_def

    with pytest.raises(errors.PermissionDeniedError, match=r"^ReadFile '\w*PartitionedCall'"):
        tf.function(lambda: model.f())()


SOURCE = """
from tenfold.extend import register_optimizer
from tests.plugins.test_optimizers import sines_to_cosines

register_optimizer("cosines")(sines_to_cosines)
"""


@pytest.mark.parametrize("by", ["option", "environment"])
def test_an_installed_optimizer_runs_once_it_is_asked_for(install, monkeypatch, by):
    def ask(name):
        if by == "option":
            set_options({name: True})
        else:
            monkeypatch.setenv("TENFOLD_OPTIMIZERS", name)
        return tf.function(tf.sin)(tf.constant(0.0))

    install("optimizers", "cosines", SOURCE)
    install("optimizers", "broken", "syntax error")
    assert tf.function(tf.sin)(tf.constant(0.0)) == 0
    with pytest.raises(errors.FailedPreconditionError, match=r"package-of-broken.*SyntaxError"):
        ask("broken")
    with pytest.warns(match="absent") if by == "option" else pytest.raises(errors.NotFoundError):
        ask("absent")
    assert ask("cosines") == 1


def test_every_switch_is_a_veto(monkeypatch):
    monkeypatch.setenv("TENFOLD_DISABLE_PASSES", "winograd")
    set_options({"winograd": True, "simplify": False, "riders": True, "constant_folding": False})
    vetoes = {"simplify": True, "remapping": False, "row-groups": None}
    register_optimizer("vetoes", passes=vetoes)(padded)
    register_optimizer("elsewhere", device_type="TPU", passes={"row-groups": False})(padded)
    assert disabled_passes() == ["fold-scales", "riders", "simplify", "winograd"]
    set_options({"vetoes": False, "simplify": None})
    assert disabled_passes() == ["winograd"]
    set_options({"disable_meta_optimizer": True})
    assert set(disabled_passes()) == OPTIONAL_PASSES
    with pytest.raises(ValueError, match="winogard"):
        register_optimizer("typo", passes={"winogard": False})
    for name in "vetoes", "winograd":
        with pytest.raises(errors.AlreadyExistsError, match=name):
            register_optimizer(name)(padded)


def test_an_option_reaches_the_compiler_and_its_cache(monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    ran = []
    spy = Pass("simplify", [], then=lambda program: ran.append(None) or program)
    monkeypatch.setattr(regions, "PASSES", [spy, *regions.PASSES])
    for is_on in False, True:
        set_options({"arithmetic_optimization": is_on})
        assert tf.function(lambda x: tf.reduce_sum(x * x + x))(tf.ones([37, 3])) == 222
        assert bool(ran) == is_on


def test_every_optional_pass_has_a_switch():
    source = "".join(path.read_text() for path in Path(regions.__file__).parent.rglob("*.py"))
    optional = re.findall(r'Pass\(\s*"([\w-]+)"(?!.*required=True)', source)
    asked = re.findall(r'"([\w-]+)" (?:not )?in disabled_passes', source)
    assert {*optional, *asked} == OPTIONAL_PASSES


def test_options_read_back_as_tensorflows_do(tensorflow):
    options = {"layout_optimizer": False, "min_graph_nodes": 2, "disable_model_pruning": True}
    from tensorflow.python.eager.context import Context

    context = Context()
    before = context.get_optimizer_experimental_options()
    assert tf.config.optimizer.get_experimental_options().items() >= before.items()
    context.set_optimizer_experimental_options(options)
    set_options(options)
    after = context.get_optimizer_experimental_options()
    assert tf.config.optimizer.get_experimental_options().items() >= after.items()
