"""Contexts, logical devices and placement."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from tenfold.extend import Context, Policy, copy_to_device, current_context

import tenfold as tf
from tenfold.core.defaults import SCOPE
from tenfold.runtime.devices import current_device

X = np.float32([1, 2])


def in_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result(60)


def test_placement_is_tensorflows():
    def placements(library):
        command = [sys.executable, Path(__file__).with_name("placements.py"), library]
        return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

    assert placements("tenfold") == placements("tensorflow")


def test_a_plain_program_imports_none_of_it():
    script = """if True:
        import sys, tenfold as tf
        tf.function(lambda x: x * 2)(tf.Variable(1.0) + 1)
        assert "tenfold.runtime.contexts" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_quick_path_is_left_only_when_something_changes(context):
    def quick():
        with tf.device("/CPU:0"):
            named = SCOPE.asked
        with tf.experimental.async_scope():
            assert SCOPE.asked is not None
        return named, SCOPE.asked

    assert in_thread(quick) == (None, None)


def test_contexts_have_their_own_devices_and_named_resources(context):
    def handle():
        return tf.raw_ops.VarHandleOp(dtype=tf.float32, shape=[], shared_name="ours")

    tf.raw_ops.AssignVariableOp(resource=handle(), value=3.0)
    with Context().scope():
        assert len(tf.config.list_logical_devices()) == 1
        assert not tf.raw_ops.VarIsInitializedOp(resource=handle())
    assert current_context() is context is not in_thread(current_context)
    assert len(tf.config.list_logical_devices()) == 3
    assert tf.raw_ops.ReadVariableOp(resource=handle(), dtype=tf.float32) == 3


def test_bad_names_and_settings_are_named_and_the_context_stays_usable(context):
    with pytest.raises(ValueError, match="CPU:1/CPU:2"):
        tf.device("CPU:1/CPU:2")
    with pytest.raises(TypeError, match="colour"):
        context.configure(colour=1)
    with pytest.raises(ValueError, match="cpu_devices is 0"):
        context.configure(soft_placement=False, cpu_devices=0)
    assert context.soft_placement
    context.configure(soft_placement=False)
    with tf.device("CPU:3"), pytest.raises(tf.errors.InvalidArgumentError, match=r"CPU:3.*CPU:2"):
        tf.square(X)
    assert tf.square(X).numpy().tolist() == [1, 4]


def test_a_thread_overrides_the_policy_for_itself(context, caplog):
    def add():
        with context.scope(), tf.device("CPU:1"):
            return x + x

    x = tf.constant(X)
    context.configure(policy=Policy.EXPLICIT)
    context.thread_policy = Policy.WARN
    assert add().device.endswith("CPU:1")
    assert "input #0 is on /job:localhost/replica:0/task:0/device:CPU:0" in caplog.text
    with pytest.raises(tf.errors.InvalidArgumentError, match="conflicting devices"):
        in_thread(add)
    x = copy_to_device(x, "CPU:1")
    assert in_thread(add).numpy().tolist() == [2, 4]


def test_placement_is_logged_in_every_thread(capsys):
    x, square = tf.constant(X), tf.function(tf.square)
    for _ in range(3):
        square(x + x)
    tf.debugging.set_log_device_placement(True)
    try:
        in_thread(lambda: square(x + x))
    finally:
        tf.debugging.set_log_device_placement(False)
    square(x + x)
    add, call = capsys.readouterr().err.splitlines()
    assert add == "Executing op AddV2 in device /job:localhost/replica:0/task:0/device:CPU:0"
    assert call.startswith("Executing op __inference_square")


def test_thread_settings_size_the_pool():
    tf.config.threading.set_intra_op_parallelism_threads(3)
    try:
        assert current_device().backend().target.threads == 3
        with Context(intra_op_threads=5).scope():
            assert current_device().backend().target.threads == 5
    finally:
        tf.config.threading.set_intra_op_parallelism_threads(0)


def test_ops_can_all_be_run_as_functions(monkeypatch):
    from tenfold.runtime.driver import Runner

    calls, run = [], Runner._run
    monkeypatch.setattr(Runner, "_run", lambda self, xs: calls.append(1) or run(self, xs))
    x = tf.constant(X)
    with Context(ops_as_functions=True).scope():
        assert [(x * x).numpy().tolist() for _ in range(5)] == [[1, 4]] * 5
    assert len(calls) == 5


@pytest.mark.parametrize("rewrite", [True, False])
def test_the_jit_compile_rewrite(rewrite):
    function = tf.function(tf.square, jit_compile=True).get_concrete_function(X)
    marked = function.function_def
    marked.attr["_XlaMustCompile"].b = True
    context = Context(jit_compile_rewrite=rewrite)
    with context.scope():
        runners = function.runner, context.functions.runner(context.functions.add(marked))
    assert [runner.plan.compiles_at_once for runner in runners] == [rewrite] * 2


def test_a_session_runs_nodes_that_ask_for_another_job():
    with tf.Graph().as_default(), tf.device("/job:ps/task:1"), tf.compat.v1.Session() as session:
        assert session.run(total := tf.constant(1) + 1) == 2
    assert total.device == "/job:ps/task:1"


def test_steps_nest(context):
    context.start_step()
    context.start_step()
    kept = context.step_resources.get("stack", list)
    context.end_step()
    assert context.step_resources.get("stack", list) is kept
    context.end_step()
    assert context.step_resources.get("stack", list) is not kept
    with pytest.raises(tf.errors.FailedPreconditionError):
        context.end_step()


def test_exporting_run_metadata_waits_and_empties(context):
    context.configure(collects_run_metadata=True, asynchronous=True)
    total = tf.Variable(0.0)
    step = tf.function(lambda: total.assign_add(1.0)).get_concrete_function()
    step()
    assert context.export_run_metadata() == [step.function]
    assert total.handle._value.array == 1
    assert context.export_run_metadata() == []


def test_variables_on_a_logical_device_are_saved_and_restored(context, tmp_path):
    module = tf.Module()
    with tf.device("CPU:1"), tf.experimental.async_scope():
        module.v, scale = tf.Variable(X), tf.constant(3.0)
        module.f = tf.function(lambda x: x * module.v * scale, [tf.TensorSpec([2])])
        module.v.assign_add(X)
        path = tf.train.Checkpoint(module).save(str(tmp_path / "checkpoint"))
        module.v.assign_add(X)
        tf.saved_model.save(module, str(tmp_path / "model"))
        tf.train.Checkpoint(module).restore(path)
        assert tf.saved_model.load(str(tmp_path / "model")).f(X).numpy().tolist() == [9, 36]
    assert (module.v.numpy().tolist(), module.v.device[-5:]) == ([2, 4], "CPU:1")


@pytest.mark.parametrize("seed", range(4))
def test_placement_and_executors_never_change_a_result(context, seed):
    def program(devices):
        rng = np.random.default_rng(seed)
        with tf.device(next(devices)):
            v = tf.Variable(rng.normal(size=(3, 3)).astype("float32"))
        steps = [
            tf.tanh,
            lambda x: x @ v,
            lambda x: x[::-1] + tf.convert_to_tensor(v),
            lambda x: tf.stack(list(x)) * 0.5,
            tf.function(lambda x: tf.sin(x) * v),
        ]
        for _ in range(2):
            with tf.GradientTape() as tape:
                x = v * 1
                for step in rng.choice(steps, 6):
                    with tf.device(next(devices)):
                        x = step(x)
            v.assign_sub(0.1 * tape.gradient(x, v))
        return v.numpy()

    expected = in_thread(lambda: program(iter([None] * 99)))
    context.configure(asynchronous=bool(seed % 2))
    places = np.random.default_rng(seed).integers(3, size=99)
    np.testing.assert_allclose(program(f"CPU:{n}" for n in places), expected, 1e-5, 1e-6)
