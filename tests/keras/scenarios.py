"""Keras programs that run on TensorFlow, and as a script on Tenfold. Each gives a nest of arrays.

python scenarios.py FOLDER [NAME...] leaves each one's files and result in FOLDER/NAME.
"""

import pickle
import sys
import traceback
from pathlib import Path

import numpy as np

RNG = np.random.default_rng(0)
X = RNG.normal(size=(20, 4)).astype(np.float32)
Y = RNG.integers(3, size=20)
TEXTS = np.array([["a cat sat"], ["The dog, the cat!"], ["dog"], ["a bird sat down"]], object)


def classifier(keras):
    layers = keras.layers
    hidden = [layers.Dense(5, "gelu"), layers.BatchNormalization(), layers.Dropout(0.2)]
    return keras.Sequential([keras.Input([4], name="x"), *hidden, layers.Dense(3, "softmax")])


def fit_with_callbacks(tf, folder):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    keras = tf.keras
    model = classifier(keras)
    model.compile("adam", "sparse_categorical_crossentropy", metrics=["accuracy"])
    callbacks = [
        keras.callbacks.LearningRateScheduler(lambda epoch, rate: rate * 3),
        keras.callbacks.ModelCheckpoint(folder / "model.keras"),
        keras.callbacks.TensorBoard(folder, histogram_freq=1, write_images=True, update_freq=1),
    ]
    options = {"validation_split": 0.2, "class_weight": {0: 1, 1: 2, 2: 0.5}, "shuffle": False}
    history = model.fit(X, Y, 6, 2, 0, callbacks, **options).history
    model.save(folder / "model.h5")
    model.export(folder / "exported", verbose=False)
    tf.train.Checkpoint(model=model).write(str(folder / "checkpoint"))
    events = EventAccumulator(str(folder / "train")).Reload()
    steps = {tag: [x.step for x in events.Tensors(tag)] for tag in events.Tags()["tensors"]}
    return {"history": history, "steps": steps, "predicted": model.predict(X, verbose=0)}


def old_optimizer(tf, folder):
    layer = tf.keras.layers.Dense(2)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(layer(X) ** 2)
    pairs = zip(tape.gradient(loss, layer.weights), layer.weights, strict=True)
    tf.compat.v1.train.GradientDescentOptimizer(0.01).apply_gradients(pairs)
    return layer.get_weights()


def own_train_step(tf, folder):
    """Keras's variables go straight into TensorFlow's functions, several steps to a call."""

    class Regression(tf.keras.Model):
        def __init__(self):
            super().__init__()
            self.w = self.add_weight(shape=[4, 1])
            self.b = self.add_weight(shape=[], initializer="ones")

        def call(self, x):
            return tf.add(tf.matmul(x, self.w), self.b)

        def train_step(self, x):
            with tf.GradientTape() as tape:
                loss = tf.reduce_mean(self(x) ** 2) + tf.nn.l2_loss(self.w)
            self.optimizer.apply(tape.gradient(loss, self.weights), self.weights)
            return {"loss": loss}

    model = Regression()
    model.compile(tf.keras.optimizers.AdamW(0.1, clipnorm=1.0), steps_per_execution=2)
    model.fit(tf.data.Dataset.from_tensor_slices(X).batch(4), verbose=0, shuffle=False)
    return model.get_weights()


def saved_directly(tf, folder):
    model = classifier(tf.keras)
    tf.saved_model.save(model, str(folder / "exported"))
    loaded = tf.saved_model.load(str(folder / "exported"))
    return loaded.signatures["serving_default"](tf.constant(X))


def archive(tf, folder):
    """Endpoints whose variables Keras has to find for itself."""
    first, second = tf.keras.layers.Dense(2), tf.keras.layers.Dense(3)
    traced, endpoints = tf.function(lambda x: second(x)), tf.keras.export.ExportArchive()
    first(X), traced(X)
    endpoints.add_endpoint("first", first.call, [tf.TensorSpec([None, 4])])
    endpoints.add_endpoint("second", traced)
    endpoints.write_out(str(folder), verbose=False)
    loaded = tf.saved_model.load(str(folder))
    return loaded.first(X), loaded.second(X)


def text(tf, folder):
    layers = tf.keras.layers
    words = layers.TextVectorization(output_sequence_length=4)
    words.adapt(TEXTS)
    rest = [layers.Embedding(10, 3, mask_zero=True), layers.GRU(2), layers.Dense(1)]
    model = tf.keras.Sequential([tf.keras.Input([1], dtype="string"), words, *rest])
    model.compile("sgd", "mse")
    loss = model.train_on_batch(tf.constant(TEXTS), X[:4, :1])
    model.export(folder / "exported")
    return {"loss": loss, "words": words(TEXTS), "predicted": model(tf.constant(TEXTS))}


def mixed_precision(tf, folder):
    keras = tf.keras
    layers = [keras.layers.Dense(4, dtype="mixed_float16"), keras.layers.Dense(1)]
    model = keras.Sequential(layers)
    model.compile(keras.optimizers.LossScaleOptimizer(keras.optimizers.SGD(0.1)), "mse")
    losses = [model.train_on_batch(X, Y.astype(np.float32)) for _ in range(4)]
    return np.float16(losses), model.optimizer.dynamic_scale.numpy(), layers[0](X[:1])


def operations(tf, folder):
    """What reaches TensorFlow's private names."""
    from keras.src.layers.preprocessing.image_preprocessing.bounding_boxes import validation
    from tensorflow.python.data.experimental.ops.distribute import compute_batch_size

    keras, sparse = tf.keras, tf.sparse.from_dense(np.maximum(X[:4], 0))
    ops, counts = keras.ops, keras.Input([4], sparse=True)
    boxes = {"boxes": tf.ragged.constant([[X[0]]]), "labels": tf.ragged.constant([[1]])}
    odds = tf.nn.softmax(X[None, :4])

    class Dense(keras.Layer):
        def call(self, x):
            return tf.sparse.add(x, tf.sparse.to_dense(x))

    return [
        tf.sparse.to_dense(ops.matmul(sparse, sparse)),
        ops.select([X[0] > 0, X[0] < -0.1], [Y[:4], Y[4:8]], 7),
        ops.cond(tf.constant(True), lambda: X[0], lambda: X[1]),
        keras.random.binomial([5], 30.0, 0.4, seed=3),
        keras.Model(counts, Dense()(counts))(sparse),
        Dense()(counts).ndim,
        keras.layers.Lambda(tf.transpose)(keras.Input([4], 2)).shape,
        tf.is_tensor(counts),
        tf.gather(tf.RaggedTensor.from_tensor(X), [1]).shape[1] is None,
        tf.function(lambda x: ops.cond(tf.shape(x)[0] > 1, lambda: x, lambda: tf.squeeze(x, 0)))(X),
        tf.function(lambda n: ops.image.gaussian_blur(X[..., None], (n, n)))(tf.constant(3)),
        tf.scatter_nd(np.int64([[1]]), [2.0], (tf.constant(3),)),
        validation.densify_bounding_boxes(boxes, is_batched=True, max_boxes=2),
        compute_batch_size(tf.data.Dataset.range(9).batch(4).take(1)),
        keras.layers.CategoryEncoding(3, "count")(np.float32([[0, 2, 2]])),
        keras.backend.ctc_batch_cost([[0, 1]], odds, [[4]], [[2]]),
        keras.backend.ctc_decode(odds, [4], greedy=False),
        tf.function(lambda x: ops.associative_scan(tf.add, x))(X[:5]),
    ]


def restored_before_it_is_built(tf, folder):
    def training():
        layers = tf.keras.layers
        model = tf.keras.Sequential([layers.Dense(4), layers.Dense(4), layers.Dense(2)])
        return tf.train.Checkpoint(model=model, optimizer=tf.keras.optimizers.Adam(0.1))

    source, target = training(), training()
    source.model.build(X.shape)
    weights = source.model.trainable_variables
    source.optimizer.apply([tf.ones(w.shape) for w in weights], weights)
    target.read(source.write(str(folder / "state"))).expect_partial()
    predicted = target.model(X)
    target.optimizer.build(target.model.trainable_variables)
    return [predicted, [v.numpy() for v in target.optimizer.variables]]


SCENARIOS = [
    restored_before_it_is_built,
    fit_with_callbacks,
    own_train_step,
    old_optimizer,
    saved_directly,
    archive,
    text,
    mixed_precision,
    operations,
]


def run(tf, scenario, folder):
    folder.mkdir()
    tf.keras.utils.clear_session(free_memory=False)
    tf.keras.utils.set_random_seed(5)
    return tf.nest.map_structure(np.asarray, scenario(tf, folder))


if __name__ == "__main__":
    import tenfold

    for name in sys.argv[2:] or [each.__name__ for each in SCENARIOS]:
        try:
            result = run(tenfold, globals()[name], Path(sys.argv[1], name))
        except Exception:
            result = traceback.format_exc()
        Path(sys.argv[1], name, "result").write_bytes(pickle.dumps(result))
