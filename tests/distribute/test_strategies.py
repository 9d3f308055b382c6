"""What TensorFlow cannot be asked. The rest is in `scenarios.py`."""

import copy
import threading

import numpy as np
import pytest

import tenfold as tf

ON_READ_SUM = {
    "synchronization": tf.VariableSynchronization.ON_READ,
    "aggregation": tf.VariableAggregation.SUM,
}


@pytest.fixture
def strategy(three_cpus):
    return tf.distribute.MirroredStrategy(["CPU:0", "CPU:1", "CPU:2"])


def test_by_default_each_logical_cpu_has_a_replica(three_cpus):
    assert tf.distribute.MirroredStrategy().num_replicas_in_sync == 3


def replica_id():
    return tf.distribute.get_replica_context().replica_id_in_sync_group


def test_a_value_of_each_replica_can_be_printed(strategy, capfd):
    ids = strategy.run(lambda: replica_id() + tf.constant(5))
    tf.function(tf.print)(ids)
    assert capfd.readouterr().err == "PerReplica:{\n  0: 5,\n  1: 6,\n  2: 7\n}\n"


def test_all_gather_has_a_gradient_for_uneven_parts(strategy):
    def step():
        x = tf.ones([2, replica_id() + 1])
        with tf.GradientTape() as tape:
            tape.watch(x)
            joined = tf.distribute.get_replica_context().all_gather(x, 1)
            loss = joined * tf.range(6.0) * tf.cast(replica_id(), tf.float32)
        return tape.gradient(loss, x)

    for run in strategy.run, tf.function(strategy.run):
        np.testing.assert_array_equal(strategy.gather(run(step), 1), [np.arange(6) * 3] * 2)


@pytest.mark.parametrize("total", [0, 7, -5])
def test_a_whole_sum_is_assigned_exactly(strategy, total):
    with strategy.scope():
        count = tf.Variable(1, **ON_READ_SUM)
    assert int(count) == 3
    assert int(count.assign(total)) == total


@pytest.mark.parametrize("seed", range(5))
def test_replicas_get_each_row_once(strategy, seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 3, (rng.integers(1, 20), 2))
    dataset = tf.data.Dataset.from_tensor_slices(rows).batch(rng.integers(1, 8))
    dataset = dataset.map(lambda x: (x, tf.sparse.from_dense(x), tf.RaggedTensor.from_tensor(x)))
    for spread in (
        strategy.experimental_distribute_dataset(dataset),
        strategy.distribute_datasets_from_function(lambda _: dataset),
    ):
        parts = [part for batch in spread for part in strategy.experimental_local_results(batch)]
        assert [row for x, _, _ in parts for row in x.numpy().tolist()] == rows.tolist()
        for dense, sparse, ragged in parts:
            assert tf.sparse.to_dense(sparse).numpy().tolist() == dense.numpy().tolist()
            assert ragged.to_list() == dense.numpy().tolist()


def test_an_iterator_resumes_from_a_checkpoint(strategy, tmp_path):
    spread = strategy.experimental_distribute_dataset(tf.data.Dataset.range(9).batch(3))
    next(first := iter(spread))
    path = tf.train.Checkpoint(iterator=first).write(tmp_path / "ckpt")
    tf.train.Checkpoint(iterator=(second := iter(spread))).read(path).assert_consumed()
    assert strategy.gather(next(second), 0).numpy().tolist() == [3, 4, 5]


def test_an_old_optimizer_sums_the_replicas_gradients(strategy):
    with strategy.scope():
        v, optimizer = tf.Variable(1.0), tf.compat.v1.train.MomentumOptimizer(0.5, 0.5)
    for _ in range(2):
        strategy.run(lambda: optimizer.apply_gradients([(tf.cast(replica_id(), v.dtype), v)]))
    assert list(map(float, v.values)) == [1 - 1.5 - 2.25] * 3


def test_a_variable_from_outside_the_scope_is_refused(strategy):
    stranger = tf.Variable(1.0, name="stranger")
    with strategy.scope(), pytest.raises(ValueError, match="stranger"):
        strategy.extended.update(stranger, lambda v: v.assign(2.0))


def test_a_scope_can_be_entered_again(strategy):
    scope = strategy.scope()
    for _ in range(2):
        with scope, scope:
            assert len(tf.Variable(1).values) == 3
        assert not tf.distribute.has_strategy()


def test_an_unbatched_dataset_is_refused(strategy):
    with pytest.raises(ValueError, match="Batch the dataset"):
        strategy.experimental_distribute_dataset(tf.data.Dataset.range(3))


def test_a_deep_copy_is_distributed_too(strategy):
    with strategy.scope():
        v = tf.Variable(1.0)
    twin = copy.deepcopy(v).assign(2.0)
    assert list(map(float, [*v.values, *twin.values])) == [1, 1, 1, 2, 2, 2]


def test_a_failed_replica_leaves_no_threads(strategy):
    def step():
        assert int(replica_id()) != 1
        tf.distribute.get_replica_context().all_reduce("SUM", 1.0)

    with pytest.raises(AssertionError):
        strategy.run(step)
    assert "tenfold-replica" not in [thread.name for thread in threading.enumerate()]
    assert not tf.distribute.has_strategy()


def test_without_a_launcher_there_is_one_worker():
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    assert strategy.num_replicas_in_sync == 1 and strategy.cluster_resolver.task_type is None
    assert strategy.reduce("SUM", strategy.run(lambda: tf.ones(2)), 0) == 2
