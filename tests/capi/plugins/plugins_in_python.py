"""Run by test_plugins.py with a module's name and three libraries. It prints what it finds."""

import ctypes
import gc
import importlib
import inspect
import json
import sys
import tempfile

import numpy as np

name, OPS, DEVICE, OPTIMIZER = sys.argv[1:]
tf = importlib.import_module(name)
if name == "tensorflow":
    from tensorflow.python.framework.load_library import load_pluggable_device_library as load
else:
    load = tf.load_library


def number(library, symbol):
    return ctypes.c_int.in_dll(ctypes.CDLL(library), symbol)


def failure(action, *arguments, **keywords):
    try:
        action(*arguments, **keywords)
    except Exception as problem:
        return type(problem).__name__


load(DEVICE)
ops = tf.load_op_library(OPS)
x, found = tf.constant([[1.0, 2.0, 3.0]]), {}

with tf.device("/CPU:0"):
    found["eager"] = [ops.scale_by(x), ops.scale_by(x, 3), ops.scale_by(x=x, factor=4), x]
    found["lists"] = [*ops.join([x, x]), ops.join(parts=[x, x, x]).count]
    describe = tf.function(lambda: ops.describe2d([b"a", b"b" * 40], mode="a}=b"))
    found["strings"] = describe().numpy()[1].decode()
    found["empty"] = ops.scale_by(tf.zeros([0, 2])).shape.as_list()
    found["parameters"] = list(inspect.signature(ops.scale_by).parameters)
    found["failures"] = [
        failure(ops.scale_by, -x),
        failure(ops.scale_by, x, 0),
        failure(ops.scale_by, tf.cast(x, tf.float64)),
        failure(ops.join, [x]),
        failure(tf.load_op_library, "absent.so"),
        failure(tf.function(lambda x: ops.join([x[0], x[0]])), x),
    ]
    tf.RegisterGradient("ScaleBy")(lambda op, upstream: upstream * op.get_attr("factor"))
    module = tf.Module()
    module.f = tf.function(lambda x: ops.scale_by(x + 1, 5), [tf.TensorSpec([None, 3])])
    with tempfile.TemporaryDirectory() as folder, tf.GradientTape() as tape:
        tf.saved_model.save(module, folder)
        tape.watch(x)
        y = tf.saved_model.load(folder).f(x)
    found["saved"] = [y, tape.gradient(y, x), str(module.f.get_concrete_function().output_shapes)]

found["devices"] = [list(device) for device in tf.config.list_physical_devices("TOY")]
found["logical"] = [device.name for device in tf.config.list_logical_devices()]
launches = number(DEVICE, "launches")
with tf.device("TOY:1"):
    y = -tf.negative(-x)
    found["on_device"] = [y, y.device, launches.value, number(DEVICE, "last_device").value]
    found["no_kernel"] = [tf.square(y), tf.square(y).device, -tf.constant([1.0], tf.float64)]
    found["in_function"] = tf.function(lambda x: -x + 1)(y)

if name == "tenfold":
    from tenfold.compiler.passes.rewriting import disabled_passes
    from tenfold.core import registry
    from tenfold.core.op_defs import op_list

    assert failure(ops.describe2d, x, mode="down") == "InvalidArgumentError"
    definitions = op_list(map(registry.get, ["ScaleBy", "Tally", "Join", "Describe2D"])).op
    with tf.device("/device:TOY:0"):
        before = number(DEVICE, "uploads").value
        assert tf.raw_ops.Shift(x=-tf.identity(x), amount=x[0, 0]).numpy().tolist() == [[0, -1, -2]]
        assert number(DEVICE, "uploads").value == before + 1
        assert (-tf.zeros([0, 2])).numpy().shape == (0, 2)
        variable = tf.Variable([1.0])
        variable.assign_add(-variable - variable)
        with tf.GradientTape() as tape:
            z = -variable
        assert [z.numpy(), tape.gradient(z, variable).numpy()] == [1, -1]
        assert tf.strings.join(["a", "b"]).numpy() == b"ab"
        assert failure(tf.constant, np.zeros(1 << 20)) == "ResourceExhaustedError"
        tf.config.set_soft_device_placement(False)
        assert failure(tf.square, x) == "InvalidArgumentError"
        tf.config.set_soft_device_placement(True)
        number(DEVICE, "fault").value = 9
        assert failure(tf.negative, x) == "InternalError"
        number(DEVICE, "fault").value = 0
        assert (-y).device.endswith("TOY:0") and (-y).numpy().tolist() == [[1, 2, 3]]

    @tf.function
    def shifted(x):
        with tf.device("/device:TOY:0"):
            return tf.raw_ops.Shift(x=x, amount=1.0)

    assert shifted(x).numpy().tolist() == [[2, 3, 4]]
    found = json.loads(json.dumps(found, default=lambda x: x.numpy().tolist()))
    del y, z, tape
    gc.collect()
    assert number(DEVICE, "buffers").value == 0

    load(OPTIMIZER)
    assert np.allclose(tf.function(tf.sin)(x), np.cos(x)) and np.allclose(tf.sin(x), np.sin(x))
    assert disabled_passes() == ["fold-scales", "riders"]
    tf.config.optimizer.set_experimental_options({"use_plugin_optimizers": False})
    assert np.allclose(tf.function(tf.sin)(x), np.sin(x)) and not disabled_passes()
else:
    from tensorflow.python.framework.op_def_registry import get

    definitions = map(get, ["ScaleBy", "Tally", "Join", "Describe2D"])

found["definitions"] = [x.SerializeToString(deterministic=True).hex() for x in definitions]
print(json.dumps(found, default=lambda x: x.numpy().tolist()))
