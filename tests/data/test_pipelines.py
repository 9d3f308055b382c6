"""Sources and transformations, against TensorFlow."""

import random
from collections import namedtuple

import numpy as np
import pytest

import tenfold
from tests.data.outcomes import elements, outcome, taken

pytestmark = pytest.mark.filterwarnings("ignore:AutoGraph cannot convert")
Pair = namedtuple("Pair", "left right")
TABLE = np.arange(120, dtype=np.float32).reshape(40, 3)
WORDS = ["a b", "c", "", "d e f"] * 3


def fails_at_two(x):
    return 10 // (x - 2)


def draw(tf):
    return lambda x: x + tf.random.uniform([], 0, 1000, tf.int64, seed=3)


def ranges(tf, D, count=7):
    return D.range(count).map(lambda n: tf.range(n % 5))


def sparse(tf):
    return tf.SparseTensor([[0, 1], [2, 0], [2, 2]], [1.0, 2.0, 3.0], [4, 3])


def collatz(x):
    steps = x * 0
    while x > 1:
        x = x // 2 if x % 2 == 0 else 3 * x + 1
        steps += 1
    return steps


def looked_up(tf, D):
    table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["c", ""], [1, 2]), -1)
    return D.from_tensor_slices(WORDS).map(table.lookup).batch(12)


def counted(tf, D):
    count = tf.Variable(0, dtype=tf.int64)
    return D.range(9).map(lambda x: count.assign_add(x)).map(lambda x: x * 2).batch(4)


def with_global_seed(tf, D):
    tf.random.set_seed(5)
    return D.range(20).shuffle(9).map(lambda x: x + tf.random.uniform([], 0, 99, tf.int64))


def generated(tf, D):
    def items(count):
        row = np.zeros(2)
        for number in range(count):
            row += number
            yield {"row": row.copy(), "text": f"#{number}"}, tf.ragged.constant([[number], []])

    parts = {"row": tf.TensorSpec([2]), "text": tf.TensorSpec([], tf.string)}
    ragged = tf.RaggedTensorSpec([2, None], tf.int32)
    return D.from_generator(items, args=[5], output_signature=(parts, ragged)).batch(2)


def reduced(tf, D):
    reducer = tf.data.experimental.Reducer(lambda key: key, lambda s, x: s + x, lambda s: -s)
    return D.range(10).apply(tf.data.experimental.group_by_reducer(lambda x: x % 3, reducer))


def bucketed(**options):
    return lambda tf, D: ranges(tf, D, 12).bucket_by_sequence_length(
        tf.size, [2, 6], [2, 3, 1], **options
    )


CASES = {
    "range": lambda tf, D: D.range(9, -3, -4, output_type=tf.float32),
    "empty range": lambda tf, D: D.range(3, 1).repeat().batch(2),
    "step of 0": lambda tf, D: D.range(1, 3, 0),
    "tensors": lambda tf, D: D.from_tensors((Pair([1, 2], "a"), {"b": None})).repeat(3).batch(2),
    "slices": lambda tf, D: D.from_tensor_slices({"x": TABLE, "y": (TABLE[:, 0],)}).batch(16),
    "uneven slices": lambda tf, D: D.from_tensor_slices(([1, 2], [1])),
    "scalar slices": lambda tf, D: D.from_tensor_slices(1),
    "no slices": lambda tf, D: D.from_tensor_slices(TABLE[:0]).shuffle(3),
    "ragged": lambda tf, D: D.from_tensor_slices(tf.ragged.constant([[1], [], [2, 3]])).batch(2),
    "ragged rows": lambda tf, D: (
        D.from_tensors(tf.ragged.constant([[[1]], [[2, 3], []]])).unbatch().filter(lambda _: True)
    ),
    "sparse": lambda tf, D: D.from_tensor_slices(sparse(tf)).shuffle(4, 1).batch(3),
    "sparse rows": lambda tf, D: D.from_tensors(sparse(tf)).map(lambda x: x * 2.0).unbatch(),
    "list": lambda tf, D: tf.data.experimental.from_list([(1, [2]), (3, [4, 5])]),
    "datasets": lambda tf, D: D.from_tensor_slices([D.range(2), D.range(5, 8)]).interleave(
        lambda each: each, 2
    ),
    "generator": generated,
    "old generator": lambda tf, D: D.from_generator(lambda: [(1, [2.5])], (tf.int32, tf.float32)),
    "counter": lambda tf, D: D.counter(5, -2, tf.int32).take(4),
    "random": lambda tf, D: D.random(4).take(9),
    "zip": lambda tf, D: D.zip({"a": D.range(5), "b": (D.range(9).batch(2), D.range(3).repeat())}),
    "zip of a list": lambda tf, D: D.zip([D.range(2)]),
    "enumerate": lambda tf, D: D.from_tensor_slices(WORDS).enumerate(3),
    "concatenate": lambda tf, D: D.from_tensors([1]).concatenate(D.from_tensors([2, 3])),
    "concatenate unlike": lambda tf, D: D.range(1).concatenate(D.from_tensors(1.0)),
    "skip all": lambda tf, D: D.range(4).skip(-1),
    "bad shard": lambda tf, D: D.range(4).shard(2, 2),
    "shuffle": lambda tf, D: D.range(600).shuffle(70, seed=2),
    "shuffle epochs": lambda tf, D: D.from_tensor_slices(TABLE).shuffle(9, 2).repeat(3).batch(7),
    "shuffle once": lambda tf, D: D.range(9).shuffle(9, 2, False).repeat(2),
    "shuffle by a tensor": lambda tf, D: D.range(9).shuffle(-2, tf.constant(7, tf.int64)),
    "shuffle ragged": lambda tf, D: ranges(tf, D).enumerate().shuffle(3, 0),
    "shuffle text": lambda tf, D: D.range(30).map(tf.as_string).shuffle(8, 1).batch(4),
    "shuffle of 0": lambda tf, D: D.range(3).shuffle(0),
    "global seed": with_global_seed,
    "batch of 0": lambda tf, D: D.range(3).batch(0),
    "batch unlike": lambda tf, D: ranges(tf, D).skip(0).batch(2),
    "padded": lambda tf, D: ranges(tf, D).enumerate().padded_batch(3, drop_remainder=True),
    "padded to": lambda tf, D: ranges(tf, D).padded_batch(2, [3], np.int64(-1)),
    "padded text": lambda tf, D: D.from_tensor_slices(WORDS).map(tf.strings.split).padded_batch(3),
    "padded wrongly": lambda tf, D: ranges(tf, D).padded_batch(2, [3, 3]),
    "ragged batch": lambda tf, D: ranges(tf, D).enumerate().ragged_batch(3),
    "ragged matrices": lambda tf, D: D.range(4).map(lambda n: tf.ones([n, n, 2])).ragged_batch(3),
    "sparse batch": lambda tf, D: ranges(tf, D).sparse_batch(3, [5]),
    "rebatch": lambda tf, D: D.range(11).batch(4).rebatch([2, 1]),
    "rebatch evenly": lambda tf, D: D.range(9).batch(4, True).rebatch(2),
    "unbatch": lambda tf, D: D.range(9).batch(4, True).map(tf.negative).unbatch(),
    "window": lambda tf, D: D.range(9).enumerate().window(3, 2, 2),
    "far windows": lambda tf, D: D.range(20).window(2, 5, 1, True).flat_map(lambda w: w.batch(2)),
    "map": lambda tf, D: D.from_tensor_slices(TABLE).map(lambda x: [x * 2, tf.argmax(x)]).batch(9),
    "map to constants": lambda tf, D: D.range(20).map(lambda x: (1.5, "a", x)).batch(8),
    "map with a loop": lambda tf, D: D.range(1, 40).map(collatz, -1).batch(39),
    "map of text": lambda tf, D: D.range(20).map(tf.as_string).map(tf.strings.to_number).batch(9),
    "map with a table": looked_up,
    "map with a variable": counted,
    "map with Python": lambda tf, D: D.range(9).map(
        lambda x: tf.numpy_function(np.square, [x], tf.int64), 3
    ),
    "resize": lambda tf, D: D.range(2, 14).map(
        lambda n: tf.image.resize(tf.reshape(tf.range(n * 15), [n, 5, 3]), [4, 8]) / 2
    ),
    "draws": lambda tf, D: D.range(60).map(draw(tf)).repeat(2).batch(50),
    "draws apart": lambda tf, D: D.zip(*[D.range(9).map(draw(tf))] * 2),
    "draws within": lambda tf, D: D.range(3).flat_map(lambda _: D.range(9).map(draw(tf))),
    "error": lambda tf, D: D.range(30).map(fails_at_two).take(20),
    "error in a batch": lambda tf, D: D.range(30).map(fails_at_two).batch(8),
    "error before a batch": lambda tf, D: D.range(30).map(fails_at_two).take(25).batch(8),
    "error in a zip": lambda tf, D: D.zip(D.range(9), D.range(9).map(fails_at_two), D.range(9)),
    "error in a shuffle": lambda tf, D: D.range(9).map(fails_at_two).shuffle(2, 1).prefetch(2),
    "ignored": lambda tf, D: D.range(30).map(fails_at_two).ignore_errors().batch(8),
    "filter": lambda tf, D: D.range(90).filter(lambda x: x % 7 < 2).batch(20),
    "filter by a number": lambda tf, D: D.range(9).filter(lambda x: x),
    "take while": lambda tf, D: D.range(9).take_while(lambda x: x != 5),
    "unique": lambda tf, D: D.from_tensor_slices(WORDS).unique(),
    "scan": lambda tf, D: D.range(5).scan(
        tf.zeros([0], tf.int64), lambda s, x: (tf.concat([s, [x]], 0), s)
    ),
    "cache": lambda tf, D: D.range(30).shuffle(30, 1).map(draw(tf)).cache().shuffle(5, 2),
    "flat map": lambda tf, D: D.range(5).flat_map(D.range),
    "interleave": lambda tf, D: (
        D.range(9).interleave(lambda n: D.range(n * 7 % 23), 3, 2).batch(50)
    ),
    "parallel": lambda tf, D: D.range(9).interleave(lambda n: D.range(n, 9), 4, 3, 2),
    "default lanes": lambda tf, D: D.range(5).interleave(D.range, num_parallel_calls=-1),
    "groups": lambda tf, D: D.range(20).group_by_window(
        lambda x: x % 3, lambda _, w: w.batch(9), 4
    ),
    "reducer": reduced,
    "buckets": bucketed(padding_values=np.int64(-1)),
    "buckets to bounds": bucketed(pad_to_bucket_boundary=True, drop_remainder=True),
    "choose": lambda tf, D: D.choose_from_datasets(
        [D.range(2), D.range(5, 9)], D.range(2).repeat(), False
    ),
    "sample": lambda tf, D: D.sample_from_datasets([D.range(9), D.range(20, 25)], [0.3, 0.7], 1),
    "sample evenly": lambda tf, D: D.sample_from_datasets([D.range(9)] * 3, None, 1, True),
    "declared size": lambda tf, D: D.range(3).apply(tf.data.experimental.assert_cardinality(3)),
    "pad": lambda tf, D: D.from_tensor_slices({"a": [1, 2]}).apply(
        tf.data.experimental.pad_to_cardinality(3)
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_tensorflow(name, tensorflow):
    assert outcome(tenfold, CASES[name]) == outcome(tensorflow, CASES[name])


@pytest.mark.parametrize(
    "name", ["map", "map with a loop", "resize", "draws", "error in a batch", "filter"]
)
def test_compiled_functions_give_the_same(name, monkeypatch):
    monkeypatch.setenv("TENFOLD_COMPILE", "never")
    expected = outcome(tenfold, CASES[name])
    monkeypatch.setenv("TENFOLD_COMPILE", "always")
    assert outcome(tenfold, CASES[name]) == expected


def table(tf):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["c", "a"], [1, 2]), -1)


def fitted(tf, x):
    return tf.pad(x[:3], [[0, 3 - tf.size(x[:3])]], constant_values=7)


def densified(tf, x, step):
    indices = tf.range(tf.size(x, tf.int64))[:, None] * step
    return tf.sparse.to_dense(tf.SparseTensor(indices, x, tf.shape(x, tf.int64) * step))


OF_VECTORS = {
    "elementwise": lambda tf, x: tf.where(x % 2 == 0, tf.cast(x, tf.float32) / 2, -1.0),
    "two columns": lambda tf, x: x * x[::-1],
    "unlike columns": lambda tf, x: x + x[:1],
    "shared vector": lambda tf, x: tf.add(x, [1, 2, 3]),
    "own scalar": lambda tf, x: x - tf.size(x),
    "broadcast": lambda tf, x: tf.as_string(tf.size(x)) == [["1"], ["2"]],
    "division": lambda tf, x: 7 // (x - 3),
    "ends": lambda tf, x: tf.concat([[8], x, [9]], 0)[1:],
    "last": lambda tf, x: x[-2],
    "fitted": fitted,
    "padded": lambda tf, x: tf.pad(x[:, None], [[1, 0], [0, 2]]),
    "pairs": lambda tf, x: tf.transpose(tf.reshape(x, [-1, 2])) + 1,
    "stacked": lambda tf, x: tf.shape(tf.stack([x, -x], 1)),
    "long": lambda tf, x: tf.tile(x, [900])[::700],
    "dense": lambda tf, x: (densified(tf, x, 1), densified(tf, x, 2)),
    "text": lambda tf, x: tf.strings.length(tf.pad(tf.as_string(x[None] * 9), [[0, 1], [1, 0]])),
}
OF_TEXT = {
    "words": lambda tf, s, words: words.lookup(tf.strings.split(tf.strings.lower(s))),
    "word": lambda tf, s, _: tf.strings.split(s, " ")[-1] == ["c", "f"],
    "sparse": lambda tf, s, _: tf.compat.v1.string_split([s]),
    "characters": lambda tf, s, _: tf.strings.unicode_decode(s + "é", "UTF-8"),
    "bytes": lambda tf, s, _: tf.io.decode_raw(tf.strings.split(s), tf.uint8),
}


@pytest.mark.parametrize("name", [*OF_VECTORS, *OF_TEXT])
def test_blocks_of_elements_whose_shapes_differ(name, tensorflow):
    def results(tf):
        if name in OF_VECTORS:
            source = ranges(tf, tf.data.Dataset, 70).map(lambda x: tf.cast(x, tf.int32))
            return elements(tf, source.map(lambda x: OF_VECTORS[name](tf, x), -1))
        source, words = tf.data.Dataset.from_tensor_slices(WORDS * 6), table(tf)
        return elements(tf, source.map(lambda s: OF_TEXT[name](tf, s, words), -1))

    assert results(tenfold) == results(tensorflow)


@pytest.mark.parametrize("shape", [[], [2], [3]])
def test_blocks_of_examples_with_sequences(shape, tensorflow):
    def results(tf):
        examples = [tf.train.Example() for _ in range(60)]
        for number, example in enumerate(examples):
            example.features.feature["a"].int64_list.value.extend(range(number % 4 * 2))
            example.features.feature["b"].float_list.value.append(number)
            example.features.feature["c"].bytes_list.value.extend([b"x"] * (number % 3))
        features = {
            "a": tf.io.FixedLenSequenceFeature(shape, tf.int64, allow_missing=True),
            "b": tf.io.FixedLenFeature([], tf.float32),
            "c": tf.io.RaggedFeature(tf.string),
            "d": tf.io.FixedLenSequenceFeature([], tf.string, allow_missing=True),
            "e": tf.io.VarLenFeature(tf.float32),
        }
        records = tf.data.Dataset.from_tensor_slices([x.SerializeToString() for x in examples])
        return elements(tf, records.map(lambda x: tf.io.parse_single_example(x, features), -1))

    assert results(tenfold) == results(tensorflow)


def test_large_elements_are_stacked_as_they_are_made():
    def large(n):
        small = 100 // (n - 41)
        return tenfold.fill([200, 200 + n // 70 % 2 * (n % 2)], n) + small, small, "same"

    dataset = tenfold.data.Dataset.range(80).map(large, 3).batch(5).ignore_errors()
    batches = list(dataset.as_numpy_iterator())
    firsts = [first for first in range(0, 70, 5) if first != 40]
    for first, (images, small, same) in zip(firsts, batches, strict=True):
        numbers = np.arange(first, first + 5)
        assert small.tolist() == (100 // (numbers - 41)).tolist() and same.tolist() == [b"same"] * 5
        assert images.shape == (5, 200, 200) and (numbers + small == images.T).all()


STEPS = [
    lambda d, n: d.shuffle(n * 3, seed=n),
    lambda d, n: d.repeat(n % 3 + 1),
    lambda d, n: d.take(n * 9),
    lambda d, n: d.skip(n),
    lambda d, n: d.shard(2, n % 2),
    lambda d, n: d.batch(n).unbatch(),
    lambda d, n: d.map(lambda x: x + n, num_parallel_calls=-1),
    lambda d, n: d.filter(lambda x: x % (n + 1) > 0),
    lambda d, n: d.prefetch(n),
    lambda d, n: d.cache(),
    lambda d, n: d.concatenate(d.range(n)),
    lambda d, n: d.interleave(lambda x: d.range(x % 4), n, 2),
    lambda d, n: d.window(n, 2).flat_map(lambda window: window),
    lambda d, n: d.enumerate().map(lambda i, x: i * x),
]


def random_pipeline(tf, seed):
    rng, dataset = random.Random(seed), tf.data.Dataset.from_tensor_slices(np.arange(30))
    for step in rng.sample(STEPS, 4):
        dataset = step(dataset, rng.randint(1, 6))
    return dataset


@pytest.mark.parametrize("seed", range(25))
def test_random_pipelines_match_tensorflow(seed, tensorflow):
    ours, theirs = (elements(tf, random_pipeline(tf, seed)) for tf in (tenfold, tensorflow))
    assert ours == theirs


@pytest.mark.parametrize("seed", range(40))
def test_a_checkpoint_resumes_at_the_next_element(seed, tmp_path):
    first, second = (iter(random_pipeline(tenfold, seed).repeat(2)) for _ in range(2))
    taken(tenfold, first, seed % 13)
    path = tenfold.train.Checkpoint(iterator=first).write(tmp_path / "checkpoint")
    tenfold.train.Checkpoint(iterator=second).read(path).assert_consumed()
    assert taken(tenfold, second) == taken(tenfold, first)


@pytest.mark.parametrize(
    "name", ["ragged", "sparse", "padded", "groups", "sample", "scan", "unique", "ignored", "zip"]
)
def test_other_state_is_saved_too(name, tmp_path):
    first, second = (iter(CASES[name](tenfold, tenfold.data.Dataset)) for _ in range(2))
    next(first)
    path = tenfold.train.Checkpoint(iterator=first).write(tmp_path / "checkpoint")
    tenfold.train.Checkpoint(iterator=second).read(path)
    assert taken(tenfold, second) == taken(tenfold, first) != []


def test_checkpoints_refuse_what_they_cannot_resume(tmp_path):
    D, Checkpoint = tenfold.data.Dataset, tenfold.train.Checkpoint
    path = Checkpoint(iterator=iter(D.range(5).batch(2))).write(tmp_path / "checkpoint")
    with pytest.raises(tenfold.errors.FailedPreconditionError, match="not one of this pipeline"):
        Checkpoint(iterator=iter(D.range(5).take(2))).read(path)
    with pytest.raises(tenfold.errors.UnimplementedError, match="generator"):
        Checkpoint(iterator=iter(generated(tenfold, D))).write(path)


def test_extension_types_are_batched_by_their_fields():
    class Tagged(tenfold.experimental.BatchableExtensionType):
        number: tenfold.Tensor
        tags: tenfold.RaggedTensor

    whole = Tagged(tenfold.range(3), tenfold.ragged.constant([[1], [], [2, 3]]))
    (batch,) = tenfold.data.Dataset.from_tensors(whole).unbatch().skip(1).batch(2)
    assert (batch.number.numpy().tolist(), batch.tags.to_list()) == ([1, 2], [[], [2, 3]])


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("channels", [1, 3])
def test_images_of_any_size_are_resized_as_by_the_op(dtype, channels, mode):
    rng = np.random.default_rng(channels)
    sizes = [(1, 1), (3, 200), (40, 33), (520, 9), (17, 171), (30, 1)]
    images = [rng.integers(0, 256, (*size, channels)).astype(dtype) for size in sizes]
    dataset = tenfold.data.experimental.from_list(images)
    resized = dataset.map(lambda image: tenfold.image.resize(image, [20, 33]))
    for image, result in zip(images, resized, strict=True):
        np.testing.assert_allclose(result, tenfold.image.resize(image, [20, 33]), atol=1e-4)


def test_rejection_resampling_approaches_its_target():
    labels = tenfold.data.Dataset.from_tensor_slices([0] * 9 + [1]).repeat(150)
    resampled = labels.rejection_resample(lambda x: x, [0.5, 0.5], [0.9, 0.1], seed=1)
    assert 0.4 < np.mean([label for label, _ in resampled.as_numpy_iterator()]) < 0.6
