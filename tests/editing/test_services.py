"""Graph services, as Python has them. tests/capi compares the same rules with TensorFlow's."""

import numpy as np
import pytest

from tenfold.base import dtypes, errors, protos
from tenfold.base.shapes import TensorShape
from tenfold.core import registry
from tenfold.core.edges import CONTROL
from tenfold.core.editing.attributes import attr_items, attr_metadata
from tenfold.core.editing.functions import add_function, graph_to_function
from tenfold.core.editing.graph import EditableGraph
from tenfold.core.editing.imports import ImportOptions, import_graph
from tenfold.core.editing.loops import LoopBuilder
from tenfold.core.editing.nodes import NodeBuilder
from tenfold.core.inference.facts import Facts
from tenfold.core.inference.standalone import infer_shapes
from tenfold.core.op_defs import ApiDefMap, op_def, op_list
from tenfold.frontend.autodiff.editing import add_gradients
from tenfold.runtime.graph_session import GraphSession, constant_value
from tenfold.runtime.kernels import check_can_run
from tenfold.runtime.partial_runs import PartialRun

FLOAT = {"type": protos.DT_FLOAT}


def node(graph, kind, *inputs, name=None, **attrs):
    builder = NodeBuilder(graph, kind, name or f"{kind}{len(graph.operations)}")
    builder.inputs += inputs
    for key, value in attrs.items():
        builder.set_attr(key, protos.AttrValue(**value))
    return builder.finish().output(0)


def constant(graph, value):
    tensor = {"dtype": protos.DT_FLOAT, "float_val": [value]}
    return node(graph, "Const", dtype=FLOAT, value={"tensor": tensor})


def number(value):
    return np.array(value, np.float32)


def loop_until(graph, limit, start, step):
    loop = LoopBuilder(graph, [start])
    inside = loop.condition.graph
    test = node(inside, "Less", *loop.condition.inputs, constant(inside, limit))
    return loop.finish("loop", test, [step(loop.body.graph, *loop.body.inputs)])[0]


@pytest.fixture
def graph():
    return EditableGraph()


def test_a_change_after_a_run_warns_once_and_reaches_only_new_sessions(graph, caplog):
    y = node(graph, "LeakyRelu", constant(graph, -10))
    session = GraphSession(graph)
    assert session.run({}, [y]) == [-2]
    graph.set_attr(y.op, "alpha", protos.AttrValue(f=0.5))
    z = node(graph, "Neg", y)
    assert session.run({}, [y, z]) == session.run({}, [y, z]) == [-2, 2]
    assert [y.op.name in record.getMessage() for record in caplog.records] == [True]
    assert GraphSession(graph).run({}, [z]) == [5]


def test_writing_to_a_result_changes_no_later_one(graph):
    y, session = node(graph, "Neg", constant(graph, 1)), GraphSession(graph)
    session.run({}, [y])[0][...] = 0
    assert session.run({}, [y]) == [-1]


def test_only_the_first_unknown_op_searches_the_families(monkeypatch):
    assert registry.find("Absent") is None
    monkeypatch.setattr(registry, "_source", None)
    assert registry.find("AlsoAbsent") is None
    assert registry.find("Conv3D") is registry.all_ops()["Conv3D"]


def test_static_values_follow_a_change(graph):
    y = node(graph, "Neg", node(graph, "Neg", constant(graph, 1)))
    assert constant_value(y) == 1
    graph.set_input(y.op.inputs[0].op, 0, constant(graph, 2))
    assert constant_value(y) == 2


def test_deletion_waits_for_the_last_session(graph):
    y, gone = constant(graph, 1), []
    first, second = GraphSession(graph), GraphSession(graph)
    graph.delete(lambda: gone.append(True))
    first.delete()
    assert second.run({}, [y]) == [1] and not gone
    second.delete()
    assert gone == [True] and not graph.operations


@pytest.mark.parametrize("seed", range(5))
def test_consumers_mirror_inputs_through_any_changes(graph, seed):
    rng, tensors = np.random.default_rng(seed), [node(graph, "Placeholder", dtype=FLOAT)]
    for _ in range(40):
        a, b = (tensors[place] for place in sorted(rng.integers(len(tensors), size=2)))
        match rng.integers(4) if a is not b else 0:
            case 0:
                tensors.append(node(graph, "Add", a, b))
            case 1:
                graph.set_input(b.op, int(rng.integers(2)), a)
            case 2:
                graph.set_control_inputs(b.op, [a.op])
            case 3:
                with pytest.raises(errors.InvalidArgumentError):
                    node(graph, "LogicalAnd", a, b)
        for x in tensors:
            readers = {
                (op, n) for op in graph.operations for n, i in enumerate(op.inputs) if i is x
            }
            waiting = {(op, CONTROL) for op in graph.operations if x.op in op.control_inputs}
            assert set(graph.consumers(x.op, 0)) == readers
            assert set(graph.consumers(x.op, CONTROL)) == waiting


def test_attribute_metadata(graph):
    shapes = {"list": {"shape": [{"dim": [{"size": 2}]}, {"unknown_rank": True}]}}
    op = node(graph, "Squeeze", constant(graph, 1), _shapes=shapes, _text={"s": b"abc"}).op
    assert attr_metadata(op, "_shapes") == ("shape", 2, 1)
    assert attr_metadata(op, "_text") == ("string", None, 3)
    assert attr_metadata(op, "squeeze_dims") == ("int", 0, None)
    with pytest.raises(errors.InvalidArgumentError, match="is a string, not a list"):
        attr_items(op, "_text", "string", is_list=True)


def test_a_failed_import_leaves_neither_nodes_nor_functions(graph):
    other = EditableGraph()
    x = node(other, "Placeholder", dtype=FLOAT)
    add_function(other, graph_to_function(other, "Same", [x], [x]))
    with pytest.raises(errors.InvalidArgumentError, match="no node 'absent'"):
        import_graph(graph, other.as_graph_def(), ImportOptions(return_operations=["absent"]))
    assert not graph.operations and not graph.as_graph_def().library.function


def test_tensorflow_runs_our_loops_functions_and_gradients(graph, tensorflow):
    scratch = EditableGraph()
    argument = node(scratch, "Placeholder", dtype=FLOAT)
    cube = node(scratch, "Mul", node(scratch, "Square", argument), argument)
    add_function(graph, graph_to_function(scratch, "Cube", [argument], [cube]))
    x = node(graph, "Placeholder", dtype=FLOAT)
    y = loop_until(graph, 100, x, lambda body, value: node(body, "Square", value))
    fetches = [y, node(graph, "Cube", y), *add_gradients(graph, [y], [x])]
    assert GraphSession(graph).run({x: number(2)}, fetches) == [256, 256**3, 1024]

    v1 = tensorflow.compat.v1
    with v1.Session(graph=tensorflow.Graph()) as session:
        v1.import_graph_def(
            v1.GraphDef.FromString(graph.as_graph_def().SerializeToString()), name=""
        )
        assert session.run([each.name for each in fetches], {x.name: 2}) == [256, 256**3, 1024]


def test_a_gradient_that_a_loop_lacks_is_refused_not_dropped(graph):
    x = node(graph, "Placeholder", dtype=FLOAT)

    def inner(body, value):
        doubled = loop_until(body, 10, value, lambda inside, v: node(inside, "Add", v, v))
        return node(body, "Add", doubled, value)

    y, size = loop_until(graph, 100, x, inner), len(graph.operations)
    with pytest.raises(errors.UnimplementedError, match="no gradient"):
        add_gradients(graph, [node(graph, "Add", x, y)], [x])
    assert len(graph.operations) == size + 1


def test_a_partial_run_draws_a_random_number_once(graph):
    shape = {"tensor": {"dtype": protos.DT_INT32, "tensor_shape": {"dim": [{"size": 0}]}}}
    empty = node(graph, "Const", dtype={"type": protos.DT_INT32}, value=shape)
    noise, x = (
        node(graph, "RandomUniform", empty, dtype=FLOAT),
        node(graph, "Placeholder", dtype=FLOAT),
    )
    grown = loop_until(graph, 10, x, lambda body, v: node(body, "Add", v, v))
    first, second = node(graph, "Neg", noise), node(graph, "Mul", noise, grown)
    run = PartialRun(GraphSession(graph), [x], [first, second], [])
    (negative,) = run.step([], [], [first])
    assert run.step([x], [number(1)], [second]) == [-16 * negative]


def test_op_defs_have_tensorflows_arguments_and_defaults(tensorflow):
    from tensorflow.python.framework import op_def_registry

    for name in ("Conv2D", "ConcatV2", "Assign", "IdentityN", "RandomUniform"):
        ours = op_def(registry.find(name))
        theirs = protos.OpDef.FromString(op_def_registry.get(name).SerializeToString())
        assert list(ours.input_arg) == list(theirs.input_arg)
        assert ours.is_stateful == theirs.is_stateful
        found, wanted = (
            {x.name: (x.type, x.default_value) for x in d.attr} for d in (ours, theirs)
        )
        assert found == wanted


def test_api_definitions_merge():
    definitions = ApiDefMap(op_list([registry.find("Sub")]))
    definitions.put('op { graph_op_name: "Sub" description: "b" endpoint { name: "Minus" } }')
    definitions.put('op { graph_op_name: "Sub" description_prefix: "a" arg_order: ["y", "x"] }')
    with pytest.raises(errors.FailedPreconditionError, match="arg_order"):
        definitions.put('op { graph_op_name: "Sub" arg_order: "x" }')
    merged = definitions.get("Sub")
    assert (merged.description, merged.arg_order) == ("a\nb", ["y", "x"])
    assert [endpoint.name for endpoint in merged.endpoint] == ["Minus"]


def shaped(*sizes):
    return Facts(TensorShape(sizes))


@pytest.mark.parametrize(
    ("name", "attrs", "inputs", "expected"),
    [
        ("MatMul", {"transpose_b": True}, [shaped(None, 3), shaped(5, None)], [None, 5]),
        ("Fill", {}, [Facts.of_items(np.int64([2, 7])), shaped()], [2, 7]),
        ("Fill", {}, [shaped(2), shaped()], [None, None]),
        ("ConcatV2", {}, [shaped(2, 3), shaped(4, 3), Facts.of_items(np.array(0, "i"))], [6, 3]),
        ("ReadVariableOp", {}, [Facts(held=TensorShape([4]))], [4]),
    ],
)
def test_shapes_are_inferred_without_a_graph_or_types(name, attrs, inputs, expected):
    (result,) = infer_shapes(registry.find(name), attrs, inputs)
    assert result.shape.as_list() == expected


def test_shapes_that_cannot_fit_are_refused():
    for inputs in ([shaped(2, 3), shaped(4, 5)], [shaped(2, 3)]):
        with pytest.raises(errors.InvalidArgumentError, match="MatMul"):
            infer_shapes(registry.find("MatMul"), {}, inputs)


def test_an_op_runs_only_on_its_devices_and_types():
    check_can_run("Sin", {"T": dtypes.float32}, "CPU")
    with pytest.raises(errors.NotFoundError, match="T is 'string'"):
        check_can_run("Sin", {"T": dtypes.string}, "CPU")
    with pytest.raises(errors.NotFoundError, match="it runs on CPU"):
        check_can_run("AsString", {}, "GPU")
