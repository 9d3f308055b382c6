"""Custom devices: their names, what is routed to them, and the two that are shipped."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from tenfold.extend import CustomDevice, FirstNanDevice, LoggingDevice, OpBuilder

import tenfold as tf
from tenfold import extend

Invalid = tf.errors.InvalidArgumentError
NAME = "/job:localhost/replica:0/task:0/device:CUSTOM:7"
X = tf.constant([1.0, 2.0])
pytestmark = pytest.mark.usefixtures("context")


class Keeper(CustomDevice):
    """Keeps every result, and notes what it is asked."""

    def __init__(self, pins=None):
        self.calls, self.copies, self.closed, self._pins = [], [], 0, pins

    def execute(self, call):
        self.calls.append(call)
        return [self.copy_to(output) for output in call.run()]

    def copy_from(self, tensor, device):
        self.copies.append(device)
        return self.unwrap(tensor)

    def pins(self, call):
        return self._pins

    def close(self):
        self.closed += 1


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("/device:CUSTOM:0", Invalid),
        ("nonsense", Invalid),
        (NAME.replace("CUSTOM:7", "CPU:1"), tf.errors.AlreadyExistsError),
        (NAME, tf.errors.AlreadyExistsError),
    ],
)
def test_a_refused_device_is_named_and_closed(context, name, error):
    first, second = Keeper(), Keeper()
    context.register_device(first, NAME)
    with pytest.raises(error, match=name):
        context.register_device(second, name)
    with tf.device("CUSTOM:7"):
        assert (X + X).device == NAME
    assert (first.closed, second.closed) == (0, 1)
    context.close()
    assert first.closed == 1


def test_inputs_come_uncopied_and_ops_follow_them():
    with Keeper() as device:
        y = X * X
    z = -y
    device.copies.clear()
    assert [(call.type, call.device) for call in device.calls] == [("Mul", y.device), ("Neg", "")]
    assert device.calls[0].inputs[0]._value is X._value
    assert (z.shape, z.device, device.copies) == ((2,), device.name, [])
    with tf.device("CPU:1"):
        assert (-z).device == device.copies[0] != device.name
    assert z.numpy().tolist() == [-1, -4] and len(device.copies) == 2


def test_inputs_on_two_custom_devices_are_refused():
    first, second = Keeper().copy_to(X), Keeper().copy_to(X)
    with pytest.raises(Invalid, match=r"CUSTOM:0 and .*CUSTOM:1"):
        first + second


def test_the_pin_callback_comes_before_the_scope():
    held, released = Keeper(pins=True).copy_to(X), Keeper(pins=False).copy_to(X)
    with tf.device("CPU:1"):
        assert (-held).device == held.device
    assert (-released).device.endswith("CPU:0")


def test_the_first_resource_comes_before_the_scope():
    with Keeper() as device:
        theirs = tf.Variable(X)
    ordinary = tf.Variable(X)
    with tf.device("CPU:1"):
        assert theirs.value().device == theirs.device == device.name
    device.calls.clear()
    ordinary.assign_add(device.copy_to(X))
    assert (device.calls, ordinary.numpy().tolist()) == ([], [2, 4])


def test_functions_and_gradients_follow_its_variables():
    with Keeper() as device:
        v = tf.Variable(X)
    function = tf.function(lambda x: x * v * v)
    assert [function(X).device for _ in range(3)] == [device.name] * 3
    with tf.GradientTape() as tape:
        y = function(X) + v
    gradient = tape.gradient(y, v)
    assert (gradient.device, gradient.numpy().tolist()) == (device.name, [3, 9])


def test_a_node_cannot_be_placed_on_it():
    device = Keeper()

    @tf.function
    def function():
        with device:
            return X + X

    with pytest.raises(Invalid, match="CUSTOM:0"):
        function()


def test_the_optional_methods():
    class Shy(CustomDevice):
        def summarize(self, payload):
            return f"<{payload}>"

        def shape(self, payload):
            asked.append(payload)
            return 2, None

    asked, device = [], Shy()
    tensor = device.wrap("secret", tf.int32)
    assert (tensor.dtype, device.unwrap(tensor), asked) == (tf.int32, "secret", [])
    assert str(tensor) == "tf.Tensor(<secret>, shape=(2, None), dtype=int32)"
    assert (extend.summarize(tensor), extend.device_dimensions(tensor)) == ("<secret>", (2, -1))
    with pytest.raises(tf.errors.UnimplementedError):
        device.pack([X, X])
    with pytest.raises(Invalid):
        device.unwrap(X)
    assert device.holds(extend.copy_to_device(X, device.name))


def test_a_device_can_forward_an_op_and_must_give_what_it_would():
    class Forwarder(CustomDevice):
        def execute(self, call):
            op = OpBuilder(call.type.replace("Mul", "AddV2")).add_attrs(call.attrs)
            return op.add_input(call.inputs[0]).add_input(X).execute()[: call.type == "Mul"]

    with Forwarder():
        assert (X * X).numpy().tolist() == [2, 4]
        with pytest.raises(tf.errors.InternalError, match="CUSTOM:0 must give Sub"):
            X - X


def test_the_logging_device_shows_ops_in_functions_and_changes_nothing(mode):
    def run():
        tf.random.set_seed(1)
        return [function(X * X).numpy().tolist() for _ in range(2)]

    function = tf.function(lambda x: tf.sin(x) + tf.random.uniform([], seed=3))
    expected, log = run(), io.StringIO()
    with LoggingDevice(log):
        np.testing.assert_allclose(run(), expected, 1e-6)
    tf.random.set_seed(None)
    lines = log.getvalue().splitlines()
    assert lines[0].startswith(f"Mul(float32[2], float32[2]) -> float32[2]  # {__file__}:")
    assert sum(line.startswith("Sin 'Sin'(float32[2])") for line in lines) == 2


def eager(x):
    return tf.sqrt(x - 2) + 1  # here


def in_loop(x):
    for _ in tf.range(5):
        if x[0] < 1:
            x = tf.sqrt(x - 1)  # here
        x -= 0.5
    return tf.where(tf.math.is_nan(x), 0.0, x)


def nested(x):
    return tf.function(eager)(x)


def on_constants(_):
    return tf.sqrt(-X)  # here


@pytest.mark.parametrize(
    "function",
    [eager, *map(tf.function, [eager, in_loop, on_constants, nested])],
)
def test_the_first_nan_is_named_with_the_users_line(function, mode):
    function(X)
    with FirstNanDevice(), pytest.raises(Invalid) as caught:
        function(X)
    first, place, line, *_ = caught.value.message.splitlines()
    assert re.match(r"Sqrt( '.*')? gave NaN in . of the 2 elements", first)
    assert __file__ in place and line.endswith("# here")


def test_a_nan_in_a_gradient_is_found_and_clean_work_passes():
    v = tf.Variable([0.0, 1.0])
    with FirstNanDevice(), tf.experimental.async_scope():
        with tf.GradientTape() as tape:
            y = tf.function(lambda: v**0.5 * 0)()
        assert y.numpy().tolist() == [0, 0]
        with pytest.raises(Invalid, match="Mul"):
            tape.gradient(y, v)


@pytest.mark.parametrize("page", ["runtime.md", "extending.md"])
def test_the_manuals_examples_run(page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    section = text[text.index("## A custom device") :] if page == "extending.md" else text
    section = section.split("\n## ")[0] if page == "extending.md" else section
    blocks = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})
