"""Each family's ops on large inputs. A row is an expression, in the names that `Inputs` makes."""

from functools import cached_property

import numpy as np

F, FD, FDI, FI, NO = (
    ["float32"],
    ["float32", "float64"],
    ["float32", "float64", "int32"],
    ["float32", "int32"],
    [""],
)

ROWS = {
    "arithmetic": [
        ("x + y", FDI),
        ("m * row", FDI),
        ("m - column", F),
        ("x / positive", FD),
        ("x // positive", FI),
        ("x % positive", FI),
        ("tf.pow(positive, y)", FD),
        ("tf.where(x > y, x, y)", FI),
        ("tf.cast(x, 'int64')", FI),
        ("tf.add_n([x, y, positive])", FI),
        ("tf.clip_by_value(x, -1, 1)", FI),
        ("tf.bitwise.bitwise_xor(x, y)", ["int32", "int64"]),
        ("tf.raw_ops.PopulationCount(x=x)", ["int32"]),
        ("tf.abs(tf.exp(tf.complex(x, y)) * tf.complex(y, x))", F),
        ("tf.quantization.fake_quant_with_min_max_args(x)", F),
        ("tf.quantization.quantize_and_dequantize_v2(x, -3.0, 3.0)", F),
    ],
    "functions": [
        *[(f"tf.math.{name}(x)", FD) for name in ["exp", "tanh", "sigmoid", "sin", "erf"]],
        *[(f"tf.math.{name}(positive)", FD) for name in ["log", "rsqrt", "lgamma"]],
        ("tf.math.atan2(x, y)", F),
        ("tf.math.softplus(x)", F),
        ("tf.nn.gelu(x)", F),
        ("tf.nn.softmax(m)", FD),
        ("tf.nn.sparse_softmax_cross_entropy_with_logits(labels, m)", F),
    ],
    "special functions": [
        *[(f"tf.math.{name}(x)", F) for name in ["tan", "asinh", "atan", "sinh", "bessel_i0e"]],
        *[(f"tf.math.special.{name}(positive)", F) for name in ["bessel_j0", "expint", "spence"]],
        ("tf.math.ndtri(1 / positive)", F),
        ("tf.math.digamma(positive)", F),
        ("tf.math.zeta(positive[::8] + 1, positive[1::8])", F),
        ("tf.math.igamma(positive[::8], positive[1::8])", F),
        ("tf.math.betainc(positive[::8], positive[1::8], 1 / positive[2::8])", F),
    ],
    "reductions": [
        ("tf.reduce_sum(x)", FDI),
        ("tf.reduce_sum(m, 0)", FI),
        ("tf.reduce_mean(m, 1)", FD),
        ("tf.reduce_max(m, 1)", FI),
        ("tf.argmax(m, 1)", FI),
        ("tf.reduce_any(m > 2, 0)", F),
        ("tf.cumsum(x)", FI),
        ("tf.cumsum(m, 1)", F),
        ("tf.math.cumulative_logsumexp(m, 1)", F),
        ("tf.reduce_prod(m, 1)", F),
        ("tf.nn.moments(image, [0, 1, 2])", F),
    ],
    "movement": [
        ("tf.transpose(m)", FDI),
        ("tf.transpose(image, [0, 3, 1, 2])", F),
        ("tf.concat([m, m], 1)", FI),
        ("tf.stack([x, y], 1)", F),
        ("tf.split(m, 4, 1)", F),
        ("m[::2, ::3]", F),
        ("tf.reverse(m, [1])", F),
        ("tf.roll(m, 5, 1)", F),
        ("tf.tile(m, [1, 2])", F),
        ("tf.pad(image, [[0, 0], [2, 2], [2, 2], [0, 0]], 'REFLECT')", F),
        ("tf.one_hot(labels, 256)", NO),
        ("tf.nn.depth_to_space(image, 2)", F),
        ("tf.space_to_batch(image, [2, 2], [[0, 0], [0, 0]])", F),
        ("tf.image.extract_patches(photos, [1, 3, 3, 1], [1, 2, 2, 1], [1] * 4, 'SAME')", F),
        ("tf.reverse_sequence(m, labels, 1)", F),
        ("tf.linalg.band_part(matrices, 2, 3)", F),
        ("tf.linalg.set_diag(matrices, matrices[:, 0])", F),
        ("tf.linalg.diag(m[:, :16])", F),
    ],
    "indexing": [
        ("tf.gather(x, places)", FD),
        ("tf.gather(m, rows)", FI),
        ("tf.gather_nd(m, pairs)", F),
        ("tf.boolean_mask(x, x > 0)", F),
        ("tf.where(m > 1)", F),
        ("tf.scatter_nd(places[:, None], x, x.shape)", FI),
        ("tf.tensor_scatter_nd_add(m, rows[:, None], m)", F),
        ("tf.dynamic_partition(x, places % 3, 3)", F),
        ("tf.dynamic_stitch([rows], [m])", F),
        ("tf.repeat(x, places % 3)", F),
    ],
    "segments": [
        ("tf.math.segment_sum(m, ordered_rows)", FD),
        ("tf.math.segment_max(m, ordered_rows)", FI),
        ("tf.math.segment_mean(x, ordered_places)", F),
        ("tf.math.unsorted_segment_sum(m, rows, m.shape[0])", FI),
        ("tf.math.unsorted_segment_max(x, places, x.shape[0])", F),
        ("tf.sparse.segment_mean(m, rows, ordered_rows)", F),
        ("tf.math.bincount(places)", NO),
        ("tf.histogram_fixed_width(x, [-3.0, 3.0])", F),
        ("tf.sparse.sparse_dense_matmul(sparse, square)", F),
        ("tf.sparse.to_dense(sparse)", F),
        ("tf.RaggedTensor.from_value_rowids(m[:, 0], ordered_rows).to_tensor()", F),
    ],
    "sparse": [
        ("tf.sparse.transpose(sparse).values", F),
        ("tf.sparse.add(sparse, other).values", F),
        ("tf.sparse.maximum(sparse, other).values", F),
        ("tf.sparse.softmax(sparse).values", F),
        ("tf.sparse.reduce_sum(sparse, 1)", F),
        ("tf.sparse.concat(1, [sparse, sparse]).values", F),
        ("tf.sparse.slice(sparse, [5, 5], [1 << 30, 99]).values", F),
        ("tf.sparse.reshape(sparse, [-1, 64]).indices", F),
        ("tf.sparse.fill_empty_rows(sparse, 1)[0].values", F),
        ("(sparse * m).values", F),
    ],
    "sequences": [
        ("tf.nn.ctc_greedy_decoder(logits, lengths)[1]", F),
        ("tf.nn.ctc_beam_search_decoder(logits[:, ::16], lengths[::16], 16)[1]", F),
        ("tf.compat.v1.nn.ctc_loss(transcripts, logits, lengths)", F),
        ("tf.edit_distance(transcripts, transcripts.with_values(transcripts.values[::-1]))", F),
        ("tf.nn.isotonic_regression(m[::8])[0]", F),
        ("tf.raw_ops.AudioSpectrogram(input=x[:, None], window_size=400, stride=160)", F),
    ],
    "sorting": [
        ("tf.sort(x)", FDI),
        ("tf.argsort(m, stable=True)", F),
        ("tf.math.top_k(m, 5)", F),
        ("tf.math.top_k(x, 100)", F),
        ("tf.unique(places)", NO),
        ("tf.raw_ops.ListDiff(x=places, y=rows)", NO),
        ("tf.raw_ops.UniqueV2(x=pairs, axis=[0])", NO),
        ("tf.raw_ops.NthElement(input=m, n=100)", F),
        ("tf.math.in_top_k(labels, m, 5)", F),
        ("tf.searchsorted(ordered, x)", F),
        ("tf.image.non_max_suppression(boxes, m[:, 0], 100)", F),
        ("tf.image.non_max_suppression_with_scores(boxes, m[:, 0], 100, 1.0, 0.0, 0.5)", F),
        ("tf.image.combined_non_max_suppression(boxes[None, :, None], m[None, :, :32], 9, 99)", F),
    ],
    "products": [
        ("m @ square", FDI),
        ("tf.matmul(m, m, transpose_a=True)", FD),
        ("tf.linalg.matvec(m, row)", F),
        ("tf.einsum('bij,bkj->bik', matrices, matrices)", F),
        ("tf.nn.conv2d(image, filters, 1, 'SAME')", FD),
        ("tf.nn.conv2d(image, filters, 2, 'VALID')", F),
        ("tf.nn.depthwise_conv2d(image, filters[..., :1], [1] * 4, 'SAME')", F),
        ("tf.nn.conv2d_transpose(image, filters, image.shape, 1)", F),
        ("tf.nn.conv3d(image[None], filters[None], [1] * 5, 'SAME')", F),
    ],
    "windows": [
        ("tf.nn.max_pool_with_argmax(image, 2, 2, 'SAME')", F),
        ("tf.nn.fractional_max_pool(image, 1.5, seed=1)[0]", F),
        ("tf.nn.fractional_avg_pool(image, [1, 1.5, 1.5, 1], seed=1)[0]", F),
        ("tf.nn.dilation2d(image, filters[..., 0], [1] * 4, 'SAME', 'NHWC', [1] * 4)", F),
        ("tf.nn.local_response_normalization(image)", F),
        ("tf.compat.v1.nn.fused_batch_norm(image, row[:32], row[:32])", F),
        ("tf.nn.max_pool2d(image, 3, 2, 'SAME')", F),
        ("tf.nn.avg_pool2d(image, 2, 2, 'VALID')", F),
    ],
    "linear algebra": [
        ("tf.linalg.inv(definite)", FD),
        ("tf.linalg.cholesky(definite)", F),
        ("tf.linalg.solve(definite, matrices)", F),
        ("tf.linalg.svd(matrices[::8], compute_uv=False)", F),
        ("tf.linalg.triangular_solve(definite, matrices)", F),
        ("tf.linalg.slogdet(definite)", F),
        ("tf.linalg.lu(definite)", F),
        ("tf.linalg.qr(matrices[::4])", F),
        ("tf.linalg.eigvalsh(definite[::8])", F),
        ("tf.linalg.sqrtm(definite[::32])", F),
        ("tf.linalg.tridiagonal_solve(bands, m)", F),
        *[(f"tf.linalg.{name}(gram)", F) for name in ["cholesky", "inv", "lu", "qr"]],
        ("tf.linalg.triangular_solve(gram, gram[:, :1])", F),
        ("tf.abs(tf.signal.fft2d(tf.complex(m, m)))", F),
        ("tf.signal.dct(m)", F),
        ("tf.abs(tf.signal.rfft(m))", FD),
        ("tf.abs(tf.signal.stft(x, 400, 160))", F),
    ],
    "images": [
        *[
            (f"tf.image.resize(photos, [97, 150], '{method}')", F)
            for method in ["bilinear", "nearest", "bicubic", "area"]
        ],
        ("tf.image.resize(photos, [48, 48], antialias=True)", F),
        ("tf.image.rgb_to_hsv(photos)", F),
        ("tf.image.adjust_hue(photos, 0.1)", F),
        ("tf.image.adjust_contrast(photos, 2.0)", F),
        ("tf.image.resize(photos, [97, 150], 'lanczos3')", F),
        ("tf.image.draw_bounding_boxes(photos[:1], boxes[None], [[1.0, 0, 0]])", F),
        ("tf.image.crop_and_resize(photos, boxes[::32], rows[::32] * 0, [24, 24])", F),
        ("tf.io.decode_jpeg(jpeg)", NO),
        ("tf.io.decode_png(png)", NO),
    ],
    "random numbers": [
        ("tf.random.stateless_uniform(x.shape, seed, dtype=x.dtype)", FD),
        ("tf.random.stateless_uniform(x.shape, seed, 0, 100, 'int32')", NO),
        ("tf.random.stateless_normal(x.shape, seed, dtype=x.dtype)", FD),
        ("tf.random.stateless_truncated_normal(x.shape, seed)", F),
        ("tf.random.stateless_categorical(m, 1, seed) < 256", F),
        ("tf.reduce_max(tf.random.shuffle(m), 0)", F),
        ("tf.reduce_max(tf.random.shuffle(x))", F),
        ("tf.random.stateless_gamma([x.shape[0] // 8], seed, 2.5)", F),
        ("tf.random.stateless_poisson([x.shape[0] // 16, 2], seed, [3.0, 30.0])", F),
        ("tf.random.stateless_binomial([x.shape[0] // 16, 2], seed, 99.0, [0.03, 0.3])", F),
        ("tf.random.log_uniform_candidate_sampler([[0]], 1, m.shape[0], True, 10**6)[0] < 0", F),
    ],
    "strings": [
        ("tf.strings.length(words)", NO),
        ("tf.strings.lower(words)", NO),
        ("tf.strings.join([words, words], '-')", NO),
        ("tf.strings.substr(words, 1, 3)", NO),
        ("tf.strings.split(lines).values", NO),
        ("tf.strings.regex_replace(lines, '[0-9]+', '#')", NO),
        ("tf.strings.unicode_decode(lines, 'UTF-8').values", NO),
        ("tf.strings.as_string(m[:, :16])", FI),
        ("words == words[::-1]", NO),
        ("tf.unique(words)", NO),
    ],
    "hashing": [
        ("tf.strings.to_hash_bucket_fast(words, 1000)", NO),
        ("tf.strings.to_hash_bucket_fast(lines, 1000)", NO),
        ("tf.strings.to_hash_bucket_strong(words, 1000, [1, 2])", NO),
        ("word_table.lookup(words)", NO),
        ("number_table.lookup(tf.cast(places[::16], 'int64'))", NO),
    ],
    "parsing": [
        ("tf.strings.to_number(numerals)", NO),
        ("tf.io.decode_csv(records, [0.0] * 8)", NO),
        ("tf.io.parse_example(examples, features)['x']", NO),
        ("tf.io.decode_raw(blobs, 'float32')", NO),
        ("tf.io.decode_base64(tf.io.encode_base64(lines))", NO),
    ],
}


class Inputs:
    """Tensors of about `count` elements, or of a sixteenth as many strings. Each is seeded."""

    def __init__(self, tf, count, dtype):
        self.tf, self.count, self.dtype, self.height = tf, count, dtype or "float32", count // 256

    def _normal(self, seed, *shape):
        x = np.random.default_rng(seed).normal(size=shape)
        return (x * 50 if "int" in self.dtype else x).astype(self.dtype)

    def _below(self, limit, *shape):
        return np.random.default_rng(1).integers(0, limit, shape, np.int32)

    def _texts(self, count, each, separator, form):
        numbers = self._below(20_000, count, each).tolist()
        return np.array([separator.join(map(form.format, row)) for row in numbers], object)

    def _encoded(self, encode):
        ramps = np.cumsum(self._below(3, self.count // 768, 256, 3), 1)
        return encode(ramps.astype(np.uint8))

    def _table(self, keys):
        initializer = self.tf.lookup.KeyValueTensorInitializer(keys, np.arange(len(keys)))
        return self.tf.lookup.StaticHashTable(initializer, -1)

    def _example(self, row):
        train = self.tf.train
        numbers = train.Feature(float_list=train.FloatList(value=row))
        return train.Example(features=train.Features(feature={"x": numbers})).SerializeToString()

    @cached_property
    def makers(self):
        tf, n, height, normal, below = self.tf, self.count, self.height, self._normal, self._below
        gram = lambda x: x @ x.transpose(0, 2, 1) + np.eye(x.shape[1], dtype=x.dtype)  # noqa: E731
        side = round(5 * n ** (1 / 3))  # so that factoring takes work in proportion
        return {
            "x": lambda: normal(1, n),
            "y": lambda: normal(2, n),
            "positive": lambda: abs(normal(3, n)) + 1,
            "ordered": lambda: np.sort(normal(4, 1000)),
            "m": lambda: normal(5, height, 256),
            "row": lambda: normal(6, 256),
            "column": lambda: normal(7, height, 1),
            "square": lambda: normal(8, 256, 256),
            "matrices": lambda: normal(9, height, 16, 16),
            "definite": lambda: gram(normal(9, height, 16, 16)),
            "gram": lambda: gram(normal(9, 1, side, side))[0],
            "bands": lambda: normal(9, height, 3, 256) + np.array([[0], [9], [0]], self.dtype),
            "logits": lambda: normal(9, 128, height // 16, 32),
            "lengths": lambda: np.full(height // 16, 128, np.int32),
            "transcripts": lambda: tf.sparse.from_dense(below(30, height // 16, 32) + 1),
            "ordered_places": lambda: np.sort(below(n // 8, n)),
            "image": lambda: normal(10, max(n >> 15, 1), 32, 32, 32),
            "filters": lambda: normal(11, 3, 3, 32, 32),
            "photos": lambda: abs(normal(12, max(n // 49_152, 1), 128, 128, 3)) % 1,
            "boxes": lambda: np.sort(abs(normal(13, height, 2, 2)) % 1, 1).reshape(-1, 4),
            "labels": lambda: below(256, height),
            "places": lambda: below(n, n),
            "rows": lambda: below(height, height),
            "ordered_rows": lambda: np.sort(below(height // 8, height)),
            "pairs": lambda: below(256, n // 4, 2) % [height, 256],
            "seed": lambda: np.array([1, 2], np.int32),
            "sparse": lambda: tf.sparse.from_dense(np.maximum(normal(5, height, 256) - 2, 0)),
            "other": lambda: tf.sparse.from_dense(np.maximum(normal(6, height, 256) - 2, 0)),
            "words": lambda: self._texts(n // 16, 1, "", "Word{}"),
            "numerals": lambda: self._texts(n // 16, 1, "", "{}.25"),
            "lines": lambda: self._texts(n // 128, 8, " ", "wörd{}"),
            "records": lambda: self._texts(n // 128, 8, ",", "{}.5"),
            "blobs": lambda: np.array([row.tobytes() for row in normal(5, height, 256)], object),
            "examples": lambda: np.array(list(map(self._example, normal(5, n // 128, 8))), object),
            "features": lambda: {"x": tf.io.FixedLenFeature([8], tf.float32)},
            "jpeg": lambda: self._encoded(tf.io.encode_jpeg),
            "png": lambda: self._encoded(tf.io.encode_png),
            "word_table": lambda: self._table([f"Word{i}" for i in range(10_000)]),
            "number_table": lambda: self._table(np.arange(0, 100_000, 3)),
        }

    def of(self, expression):
        """The expression as a function, and the tensors that it takes."""
        names = [x for x in compile(expression, "", "eval").co_names if x in self.makers]
        made = {name: self.makers[name]() for name in names}
        given = [name for name in names if isinstance(made[name], np.ndarray | self.tf.Tensor)]
        function = eval(f"lambda {', '.join(given)}: {expression}", {"tf": self.tf, **made})
        return function, [self.tf.convert_to_tensor(made[name]) for name in given]
