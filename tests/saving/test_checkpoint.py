"""`tf.Module`, `tf.train.Checkpoint` and its manager: each program runs in both libraries."""

import collections
import copy
import inspect
import operator
import os

import numpy as np
import pytest

import tenfold
from tests.outcomes import assert_same, plain

Pair = collections.namedtuple("Pair", "low high")


@pytest.fixture(params=["ours to ours", "ours to theirs", "theirs to ours"])
def libraries(request, tensorflow):
    return [tenfold if name == "ours" else tensorflow for name in request.param.split(" to ")]


def model(tf, scale):
    root = tf.Module()
    root.z = tf.Variable([scale, 2 * scale], name="z")
    root.child = tf.Module(name="child")
    root.child.parent, root.child.count = root, tf.Variable(int(scale), trainable=False)
    root.layers = [1, {"a/b.c": tf.Variable(3 * scale), "shared": root.z}, [tf.Variable(scale)]]
    root.pair = Pair(tf.Variable(4 * scale), "text")
    root.label = tf.Variable(str(scale), trainable=False)
    return root


def raised(action):
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return "nothing"


def test_values_and_deferred_values_are_restored(libraries, tmp_path):
    writer, tf = libraries
    source = model(writer, 5.0)
    path = writer.train.Checkpoint(model=source).save(str(tmp_path / "données" / "重み"))
    assert tf.train.latest_checkpoint(os.path.dirname(path)) == path
    target = model(tf, 0.0)
    state = tf.train.Checkpoint(model=target)
    state.restore(path).assert_consumed()
    assert_same(plain(target.variables), plain(source.variables))
    assert int(state.save_counter) == 1

    late = tf.Module()
    late.layers = [1]
    status = tf.train.Checkpoint(model=late).restore(path)
    status.assert_existing_objects_matched()
    with pytest.raises(AssertionError):
        status.assert_consumed()
    late.layers.append({})
    late.layers[1]["a/b.c"] = tf.Variable(0.0)
    late.layers += [[tf.Variable(0.0)]]
    fresh = model(tf, 0.0)
    late.z, late.pair, late.label, late.child = fresh.z, fresh.pair, fresh.label, tf.Module()
    late.child.count = fresh.child.count
    status.assert_consumed()
    assert sorted(map(str, plain(late.variables))) == sorted(map(str, plain(source.variables)))


def test_tables_are_restored(libraries, tmp_path):
    source, target = (
        tf.train.Checkpoint(t=tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1))
        for tf in libraries
    )
    writer, tf = libraries
    source.t.insert(writer.constant(["a"]), writer.constant([7], writer.int64))
    target.read(source.write(str(tmp_path / "x"))).assert_consumed()
    assert target.t.lookup(tf.constant(["a", "b"])).numpy().tolist() == [7, -1]


def keys(tf, folder):
    state = tf.train.Checkpoint(model(tf, 1.0), extra=tf.Variable(1))
    listed = tf.train.list_variables(state.save(f"{folder}/x"))
    return [f"{name} {shape}" for name, shape in listed]


def members(tf, folder):
    class MyHTTPLayer(tf.Module):
        @tf.Module.with_name_scope
        def build(self):
            self.w = tf.Variable(1.0, name="w")

    root = model(tf, 1.0)
    with tf.name_scope("outer"):
        root.layer = MyHTTPLayer()
    root.layer.build()
    return [
        [root.variables, root.trainable_variables, root.non_trainable_variables],
        [[each.name for each in root.submodules], root.layer.w.name, root.layer.name_scope.name],
        copy.deepcopy(root.layer).variables,
        raised(lambda: tf.Module(name="not a name")),
    ]


def shared_list(tf, folder):
    root = tf.Module()
    root.items = items = []
    items.append(tf.Variable(2.0))
    return root.variables


def made_in_a_function(tf, folder):
    class Lazy(tf.Module):
        @tf.function
        def __call__(self, x):
            if not hasattr(self, "w"):
                self.w = tf.Variable(tf.zeros([2]))
            return x * self.w

    saved = tf.train.Checkpoint(w=tf.Variable([2.0, 3.0]), noise=tf.random.Generator.from_seed(1))
    path, late = saved.write(f"{folder}/x"), Lazy()
    late.noise = tf.random.Generator.from_seed(2)
    tf.train.Checkpoint(late).read(path)
    return [late(tf.constant(2.0)), late.noise.state, [k for k, _ in tf.train.list_variables(path)]]


def statuses(tf, folder):
    path = tf.train.Checkpoint(a=tf.Variable(1.0), b=tf.Variable(2.0)).write(f"{folder}/x")
    outcomes = []
    for names, source in [("ab", path), ("a", path), ("abc", path), ("c", path), ("a", None)]:
        for method in "read", "restore":
            state = tf.train.Checkpoint(**{name: tf.Variable(0.0) for name in names})
            status = getattr(state, method)(source).expect_partial()
            checks = status.assert_consumed, status.assert_existing_objects_matched
            outcomes += map(raised, [*checks, status.assert_nontrivial_match])
    return outcomes


def refusals(tf, folder):
    path = tf.train.Checkpoint(a=tf.Variable([1.0])).write(f"{folder}/x")
    state = tf.train.Checkpoint()
    return [
        raised(lambda: tf.train.Checkpoint(a=3)),
        raised(lambda: tf.train.Checkpoint(a={1: tf.Variable(1)}).write(f"{folder}/y")),
        raised(lambda: state.restore(f"{folder}/absent")),
        raised(lambda: tf.train.Checkpoint(a=tf.Variable([1.0, 2.0])).read(path)),
        raised(lambda: tf.train.CheckpointManager(state, folder, 0)),
        raised(lambda: tf.train.CheckpointManager(state, folder, 1, checkpoint_interval=2)),
    ]


def managing(tf, folder):
    state = tf.train.Checkpoint(step=tf.Variable(0))
    state.save(f"{folder}/unmanaged")
    manager = tf.train.CheckpointManager(state, folder, 2, None, "c", state.step, 2)
    saved = []
    for _ in range(6):
        saved.append(os.path.basename(manager.save() or "none"))
        state.step.assign_add(1)
    again = tf.train.CheckpointManager(state, folder, 2)
    saved += [again.restore_or_initialize(), again.save(checkpoint_number=state.step)]
    saved += [*again.checkpoints, *tf.train.checkpoints_iterator(folder, timeout=0)]
    return [list(map(os.path.basename, saved)), sorted(os.listdir(folder)), state.save_counter]


@pytest.mark.parametrize(
    "program", [keys, members, shared_list, made_in_a_function, statuses, refusals, managing]
)
def test_matches_tensorflow(program, tensorflow, tmp_path):
    got, want = (plain(program(tf, str(tmp_path / tf.__name__))) for tf in (tenfold, tensorflow))
    assert_same(got, want)


def test_a_checkpoint_that_does_not_fit_is_named_and_changes_nothing(tmp_path):
    tf = tenfold
    path = tf.train.Checkpoint(a=tf.Variable(1.0), b=tf.Variable([1.0, 2.0])).write(tmp_path / "x")
    state = tf.train.Checkpoint(a=tf.Variable(0.0), b=tf.Variable(np.zeros((3, 1), "f"), name="k"))
    with pytest.raises(ValueError, match=r"'k:0'.*\(3, 1\).*\(2,\) under b/"):
        state.read(path)
    assert float(state.a) == 0
    with pytest.raises(ValueError, match=r"int32.*float32"):
        tf.train.Checkpoint(a=tf.Variable(0)).read(path)


def test_values_that_were_never_restored_are_reported(tmp_path, capsys):
    path = tenfold.train.Checkpoint(a=tenfold.Variable(1.0)).write(tmp_path / "x")
    state = tenfold.train.Checkpoint(a=tenfold.Module())
    state.read(path).expect_partial()
    assert not capsys.readouterr().err
    state.read(path)
    assert "a/.ATTRIBUTES" in capsys.readouterr().err


def test_slots_are_saved_with_their_variables(tensorflow, tmp_path):
    class Optimizer(tenfold.Module):
        def __init__(self):
            self._self_slots = {}

        def get_slot_names(self):
            return ["momentum"]

        def get_slot(self, variable, name):
            return self._self_slots.get(id(variable))

    theirs = tensorflow.train.Checkpoint(
        v=tensorflow.Variable(1.0), o=tensorflow.compat.v1.train.MomentumOptimizer(0.1, 0.9)
    )
    theirs.o.apply_gradients([(tensorflow.constant(3.0), theirs.v)])
    ours = tenfold.train.Checkpoint(v=tenfold.Variable(0.0), o=Optimizer())
    status = ours.read(theirs.write(str(tmp_path / "theirs")))
    ours.o._self_slots[id(ours.v)] = slot = tenfold.Variable(0.0)
    ours.o._restore_slot_variable("momentum", ours.v, slot)
    status.assert_consumed()
    slot.assign_add(1.0)
    theirs.read(ours.write(tmp_path / "ours")).assert_consumed()
    assert float(theirs.o.get_slot(theirs.v, "momentum")) == 4


def test_a_checkpoint_of_tensorflow_1_is_matched_by_name(tensorflow, tmp_path):
    saver = tensorflow.compat.v1.train.Saver({"w": tensorflow.Variable(4.0)})
    state = tenfold.train.Checkpoint(any=tenfold.Variable(0.0, name="w"))
    state.restore(saver.save(None, str(tmp_path / "x"))).assert_consumed()
    assert float(state.any) == 4


@pytest.mark.parametrize(
    "name",
    """Module train.Checkpoint train.Checkpoint.save train.Checkpoint.restore train.Checkpoint.write
    train.Checkpoint.read train.CheckpointManager train.CheckpointManager.save saved_model.save
    train.CheckpointOptions train.checkpoints_iterator saved_model.load saved_model.SaveOptions
    saved_model.LoadOptions""".split(),  # noqa: SIM905
)
def test_signatures(name, tensorflow):
    got, want = (
        [(p.name, p.default) for p in inspect.signature(find(tf)).parameters.values()]
        for tf in (tenfold, tensorflow)
        for find in [operator.attrgetter(name)]
    )
    assert got == want


@pytest.mark.parametrize("kind", [list, dict, collections.OrderedDict])
def test_a_container_that_awaits_items_stays_shared(kind, libraries, tmp_path):
    writer, tf = libraries
    source, target, shared = writer.Module(), tf.Module(), kind()
    first = writer.Variable(1.0)
    source.items = [first] if kind is list else kind(a=first)
    path = writer.train.Checkpoint(source).write(str(tmp_path / "c"))
    target.items = shared
    tf.train.Checkpoint(target).read(path)
    if kind is list:
        target.items += [restored := tf.Variable(0.0)]
        shared.append(2)  # as Keras adds an optimizer's slots
        assert operator.add([0], target.items)[2:] == [2]
    else:
        target.items["a"] = restored = tf.Variable(0.0)
        shared["b"] = 2
        assert dict(target.items)["b"] == 2
    assert float(restored) == 1
    assert len(shared) == len(target.items) == len(copy.deepcopy(target.items)) == 2
    assert len(tf.nest.flatten(tf.nest.map_structure(abs, target.items))) == 2


def test_an_old_optimizer_resumes(libraries, tmp_path):
    def training(tf):
        w, optimizer = tf.Variable([1.0, 2.0]), tf.compat.v1.train.AdamOptimizer(0.1)
        state = tf.train.Checkpoint(w=w, optimizer=optimizer)
        return state, lambda: optimizer.minimize(lambda: tf.reduce_sum(w**4), var_list=[w])

    (source, go_on), (target, resume) = map(training, libraries)
    go_on()
    status = target.read(source.write(str(tmp_path / "c")))
    go_on()
    resume()
    status.assert_consumed()
    np.testing.assert_allclose(target.w.numpy(), source.w.numpy(), rtol=1e-6)


def test_a_saver_takes_eager_variables(libraries, tmp_path):
    writer, tf = libraries
    with writer.name_scope("net"):
        source = [writer.Variable([1.0, 2.0], name="w"), writer.Variable(3, name="n")]
    path = writer.compat.v1.train.Saver(source).save(None, str(tmp_path / "c"), source[1])
    assert tf.train.latest_checkpoint(tmp_path) == path == f"{tmp_path}/c-3"
    target = tf.Variable([0.0, 0.0])
    tf.compat.v1.train.Saver({"net/w": target}).restore(None, path)
    assert target.numpy().tolist() == [1, 2]
    with pytest.raises(ValueError, match="same name"):
        tenfold.compat.v1.train.Saver([tenfold.Variable(0.0), tenfold.Variable(1.0)])
