"""Every declaration against TensorFlow's own OpDef."""

import inspect

import pytest

from tenfold import runtime  # noqa: F401
from tenfold.core.attributes import REQUIRED
from tenfold.core.calling import spelled
from tenfold.core.registry import all_ops


def described(arg):
    dtype = arg.type if isinstance(arg.type, str) else arg.type.as_datatype_enum
    return arg.name, dtype, arg.number, arg.is_mixed, arg.is_ref


def described_by_tensorflow(arg):
    dtype = arg.type_attr or arg.type_list_attr or arg.type
    return arg.name, dtype, arg.number_attr, bool(arg.type_list_attr), arg.is_ref


@pytest.mark.parametrize("op", all_ops().values(), ids=lambda op: op.name)
def test_declaration_matches_tensorflow(op, tensorflow):
    from tensorflow.python.framework import op_def_registry

    theirs = op_def_registry.get(op.name)
    assert list(map(described, op.inputs)) == list(map(described_by_tensorflow, theirs.input_arg))
    assert list(map(described, op.outputs)) == list(map(described_by_tensorflow, theirs.output_arg))
    assert set(op.attrs) == {attr.name for attr in theirs.attr}
    if theirs_in_python := getattr(tensorflow.raw_ops, op.name, None):
        spellings = list(inspect.signature(theirs_in_python).parameters)[: len(op.inputs)]
        assert [spelled(op, arg.name) for arg in op.inputs] == spellings
    assert set(op.keywords) <= {*op.attrs, "context"}
    for attr in theirs.attr:
        ours = op.attrs[attr.name]
        assert attr.type == (f"list({ours.kind.name})" if ours.is_list else ours.kind.name)
        assert attr.HasField("default_value") == (ours.fallback is not REQUIRED), attr.name
        if attr.HasField("default_value") and ours.kind.name not in ("tensor", "func"):
            assert repr(ours.decode(attr.default_value)) == repr(ours.fallback), attr.name
        if attr.allowed_values.list.s:
            assert set(ours.allowed) == {text.decode() for text in attr.allowed_values.list.s}
