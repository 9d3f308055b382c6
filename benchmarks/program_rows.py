"""Tracing, saving and loading a stack of dense layers. Each row makes the call that is timed."""

import numpy as np

WIDTH = 32


def _model(tf, layers, width=WIDTH):
    model, rng = tf.Module(), np.random.default_rng(0)
    shapes = [(width, width), (width,)]
    model.layers = [
        [tf.Variable(rng.random(shape, np.float32) / width) for shape in shapes]
        for _ in range(layers)
    ]
    return model


def _forward(tf, layers, x):
    for weights, bias in layers:
        x = tf.nn.relu(x @ weights + bias)
    return x


def _traced(tf, function, **options):
    spec = tf.TensorSpec([None, WIDTH])
    return tf.function(lambda x: function(x), **options).get_concrete_function(spec)


def trace(tf, size, folder):
    model = _model(tf, size)
    return lambda: _traced(tf, lambda x: _forward(tf, model.layers, x), autograph=False)


def trace_gradients(tf, size, folder):
    model = _model(tf, size)

    def step(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(_forward(tf, model.layers, x))
        return tape.gradient(loss, model.trainable_variables)

    return lambda: _traced(tf, step, autograph=False)


def trace_autograph(tf, size, folder):
    layers = list(_model(tf, size // 2).layers)

    def run(x):
        for layer in layers:
            for _ in tf.range(3):
                x = _forward(tf, [layer], x)
            if tf.reduce_sum(x) > 1:
                x /= 2
        return x

    return lambda: tf.function(run).get_concrete_function(tf.TensorSpec([None, WIDTH]))


def write_checkpoint(tf, size, folder, width=WIDTH):
    checkpoint = tf.train.Checkpoint(model=_model(tf, size, width))
    return lambda: checkpoint.write(f"{folder}/weights")


def restore_checkpoint(tf, size, folder, width=WIDTH):
    checkpoint = tf.train.Checkpoint(model=_model(tf, size, width))
    path = checkpoint.write(f"{folder}/weights")
    return lambda: checkpoint.read(path).assert_consumed()


def write_wide_checkpoint(tf, size, folder):
    return write_checkpoint(tf, size, folder, 512)


def restore_wide_checkpoint(tf, size, folder):
    return restore_checkpoint(tf, size, folder, 512)


def save_model(tf, size, folder):
    model = _model(tf, size)
    model.call = tf.function(
        lambda x: _forward(tf, model.layers, x), [tf.TensorSpec([None, WIDTH])], autograph=False
    )
    return lambda: tf.saved_model.save(model, folder, signatures=model.call)


def load_and_call_model(tf, size, folder):
    save_model(tf, size, folder)()

    def run():
        model = tf.saved_model.load(folder)
        return model.call(tf.ones([1, WIDTH]))

    return run


def _graph(tf, layers):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, WIDTH], name="x")
        tf.identity(_forward(tf, layers, x), name="y")
    return graph.as_graph_def()


def _weights(tf, size):
    return [[x.numpy() for x in layer] for layer in _model(tf, size).layers]


def build_and_export_graph(tf, size, folder):
    """TensorFlow encodes each node as it is built, and Tenfold when it is exported."""
    layers = _weights(tf, size)
    return lambda: _graph(tf, layers).SerializeToString()


def import_and_run_graph(tf, size, folder):
    definition = _graph(tf, _weights(tf, size))

    def run():
        with tf.Graph().as_default(), tf.compat.v1.Session() as session:
            tf.import_graph_def(definition, name="")
            return session.run("y:0", {"x:0": np.ones((1, WIDTH), np.float32)})

    return run


def import_graph(tf, size, folder):
    definition = _graph(tf, _weights(tf, size))

    def run():
        with tf.Graph().as_default():
            tf.import_graph_def(definition)

    return run


FAMILIES = {
    "tracing": [trace, trace_gradients, trace_autograph],
    "saving": [write_checkpoint, write_wide_checkpoint, save_model, build_and_export_graph],
    "loading": [
        restore_checkpoint,
        restore_wide_checkpoint,
        load_and_call_model,
        import_graph,
        import_and_run_graph,
    ],
}
