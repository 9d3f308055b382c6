"""The GPU as users meet it: placement, variables, errors, memory and DLPack."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tenfold as tf
from tenfold.runtime.contexts.context import DEFAULT
from tenfold.runtime.devices import PLACEMENT
from tests.cuda.simulator import SimulatedCard

pytestmark = pytest.mark.cuda

ops = tf.raw_ops
X = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_ops_run_on_the_gpu_unless_asked_not_to(gpu):
    on_gpu = ops.Square(x=X)
    with tf.device("/cpu:0"):
        on_cpu = ops.Neg(x=on_gpu)
        with tf.device("GPU:0"):
            made_there = tf.constant(X)
    assert [x.device[-5:] for x in (on_gpu, on_cpu, made_there)] == ["GPU:0", "CPU:0", "GPU:0"]
    np.testing.assert_array_equal(ops.AddV2(x=on_cpu, y=made_there).numpy(), X - X * X)


def test_devices_are_listed_and_can_be_hidden(gpu):
    cpu, card = tf.config.list_physical_devices()
    assert (cpu.name, card.name) == ("/physical_device:CPU:0", "/physical_device:GPU:0")
    assert tf.config.experimental.get_device_details(card)["compute_capability"] >= (7, 5)
    tf.config.set_visible_devices([], "GPU")
    assert tf.config.list_physical_devices("GPU") == [card]
    assert [device.name for device in tf.config.list_logical_devices()] == ["/device:CPU:0"]
    assert ops.Square(x=X).device.endswith("CPU:0")


def test_a_missing_device_is_an_error_only_without_soft_placement(gpu):
    with tf.device("/GPU:3"):
        assert ops.Square(x=X).device.endswith("GPU:0")
        tf.config.set_soft_device_placement(False)
        with pytest.raises(tf.errors.InvalidArgumentError, match="GPU:3"):
            ops.Square(x=X)
    with pytest.raises(ValueError, match="Malformed"):
        tf.device("/GPU:x:y")


def test_host_ops_run_between_the_gpu_regions(gpu):
    def function(x):
        text = ops.AsString(input=ops.Cast(x=ops.Square(x=x), DstT=tf.int32))
        return ops.Neg(x=ops.StringLength(input=text)), ops.Where(condition=ops.Greater(x=x, y=9.0))

    lengths, places = tf.compat.v1.wrap_function(function, [tf.TensorSpec([3, 4])])(X)
    assert lengths.device.endswith("GPU:0")
    assert lengths.numpy().tolist() == [[-1] * 4, [-2] * 4, [-2, -2, -3, -3]]
    assert places.numpy().tolist() == [[2, 2], [2, 3]]


def test_a_variable_stays_on_the_gpu(gpu, monkeypatch):
    from tenfold.compiler.cuda.arrays import DeviceArray

    handle = ops.VarHandleOp(dtype=tf.float32, shape=X.shape)
    ops.AssignVariableOp(resource=handle, value=X)
    with monkeypatch.context() as patch:
        patch.setattr(DeviceArray, "__array__", lambda *_, **__: pytest.fail("it was copied back"))
        for _ in range(3):
            ops.AssignAddVariableOp(
                resource=handle, value=ops.ReadVariableOp(resource=handle, dtype=tf.float32)
            )
        value = ops.ReadVariableOp(resource=handle, dtype=tf.float32)
    assert value.device.endswith("GPU:0")
    np.testing.assert_array_equal(value.numpy(), 8 * X)


def test_a_bad_index_is_refused_as_on_the_cpu(gpu):
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"indices\[1\] = 3 is not in \[0, 3\)"
    ):
        ops.GatherV2(params=X, indices=[0, 3], axis=0).numpy()
    np.testing.assert_array_equal(ops.GatherV2(params=X, indices=[0, 2], axis=0).numpy(), X[::2])


def test_memory_is_counted_and_running_out_is_an_error(gpu):
    tf.config.experimental.reset_memory_stats("GPU:0")
    before = tf.config.experimental.get_memory_info("GPU:0")["current"]
    with tf.device("/GPU:0"):
        block = tf.constant(np.zeros(1 << 20, np.float32))
    assert tf.config.experimental.get_memory_info("GPU:0")["current"] == before + (4 << 20)
    del block
    assert tf.config.experimental.get_memory_info("GPU:0") == {
        "current": before,
        "peak": before + (4 << 20),
    }
    with pytest.raises(tf.errors.ResourceExhaustedError, match="out of GPU memory"):
        ops.AddV2(x=np.ones((1 << 19, 1), np.float32), y=np.ones(1 << 19, np.float32))
    np.testing.assert_array_equal(ops.Square(x=X).numpy(), X * X)


@pytest.fixture
def switches():
    yield
    tf.config.experimental.enable_tensor_float_32_execution(False)
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision": False})


def test_products_are_full_float32_until_a_switch_says_otherwise(gpu, switches):
    a, b = np.random.default_rng(0).normal(size=(2, 256, 256)).astype(np.float32)
    exact = a.astype(float) @ b

    def error():
        return np.abs(ops.MatMul(a=a, b=b).numpy() - exact).max() / np.abs(exact).max()

    assert error() < 2e-6
    tf.config.experimental.enable_tensor_float_32_execution(True)
    assert error() < 1e-3
    assert error() > 2e-6 or isinstance(gpu, SimulatedCard)  # which has no tensor cores
    tf.config.optimizer.set_experimental_options({"auto_mixed_precision": True})
    assert 1e-3 < error() < 1e-2


def test_calls_from_several_threads(gpu):
    def function(x):
        return ops.Softmax(logits=ops.MatMul(a=ops.Softmax(logits=ops.MatMul(a=x, b=x)), b=x))

    inputs = np.random.default_rng(0).normal(size=(8, 170, 170)).astype(np.float32)
    call = tf.compat.v1.wrap_function(function, [tf.TensorSpec([170, 170])])
    expected = [call(x).numpy() for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(lambda x: call(x).numpy(), inputs)), expected)


def test_dlpack_shares_memory_both_ways(card):
    cupy, dlpack = card.cupy, tf.experimental.dlpack
    theirs = cupy.asarray(X)
    for source in theirs, theirs.__dlpack__():
        ours = dlpack.from_dlpack(source)
        assert cupy.from_dlpack(ours).data.ptr == theirs.data.ptr
        np.testing.assert_array_equal(cupy.from_dlpack(ops.Square(x=ours)).get(), X * X)
    np.testing.assert_array_equal(ops.Neg(x=dlpack.from_dlpack(theirs[:, 1:])).numpy(), -X[:, 1:])


def test_dlpack_on_the_host():
    dlpack = tf.experimental.dlpack
    tensor = dlpack.from_dlpack(X)
    assert np.shares_memory(np.from_dlpack(tensor), X)
    assert np.shares_memory(np.array(dlpack.from_dlpack(dlpack.to_dlpack(tensor)), copy=False), X)
    with pytest.raises(tf.errors.InvalidArgumentError, match="DLPack"):
        dlpack.from_dlpack(3)


def test_without_a_card_the_reason_is_given(monkeypatch):
    monkeypatch.setitem(vars(PLACEMENT), "card", None)
    monkeypatch.setattr(PLACEMENT, "gpu_visible", True)
    monkeypatch.setattr(DEFAULT, "soft_placement", False)
    assert tf.config.list_physical_devices("GPU") == []
    with (
        tf.device("/GPU:0"),
        pytest.raises(tf.errors.InvalidArgumentError, match=r"GPU:0': .*(needs|no GPU)"),
    ):
        tf.constant(1.0)


def test_a_forked_child_carries_on_with_the_cpu(card):
    script = """if True:
        import os, tenfold as tf
        assert tf.raw_ops.Square(x=2.0).device.endswith("GPU:0")
        if os.fork() == 0:
            result = tf.raw_ops.Square(x=3.0)
            os._exit(0 if result.device.endswith("CPU:0") and result.numpy() == 9 else 1)
        assert os.wait()[1] == 0
    """
    assert subprocess.run([sys.executable, "-c", script], timeout=120, check=False).returncode == 0
