from tests.namespaces.expressions import table_test

TABLE = """
c([]), c([[], []]), c([[[1, 2]], []], ragged_rank=1), c([np.ones(2), [3]]), c(5), c([["a"], []])
c([[[1, 2]], []], tf.int64, inner_shape=(2,), row_splits_dtype=tf.int32), c([[]], ragged_rank=2)
R.from_row_lengths(v, [1, 0, 3]), R.from_row_starts(v, [0, 3]), R.from_row_limits(v, [1, 4])
R.from_value_rowids(v, [0, 0, 2, 2]), R.from_value_rowids(v, [0, 1, 1, 1], 4)
R.from_uniform_row_length(r, 2), R.from_nested_row_lengths(v, [[2, 1], [1, 0, 3]])
R.from_nested_value_rowids(v, [[0, 0], [0, 1, 1, 1]]), R.from_sparse(r.to_sparse())
R.from_tensor(m), R.from_tensor(m, [1, 9, -1, 2]), R.from_tensor(m, padding=0)
R.from_tensor(d.to_tensor(), d.nested_row_lengths()), R.from_tensor(d.to_tensor(), ragged_rank=2)
r.nrows(), r.row_starts(), r.row_limits(), r.value_rowids(), d.row_lengths(2), e.row_lengths(2)
d.bounding_shape(), e.bounding_shape(), e.bounding_shape(1), d.nested_value_rowids()
d.merge_dims(0, 1), d.merge_dims(1, 2), d.merge_dims(0, -1), e.merge_dims(1, 2)
r.to_tensor(), r.to_tensor(-1, shape=[None, 2]), e.to_tensor([8, 9]), d.to_sparse()
r.to_tensor(shape=tf.constant([5, 4])), r.with_row_splits_dtype(tf.int32)[:, 1:]
=repr(r), repr(d), repr(e), repr(r / 2), str(r.shape), str(R.from_tensor(m).shape), r.numpy()[0]
r[0], r[-1], r[0, 1], r[1:], r[::-2], r[:, :2], r[:, -2:], r[:, ::-1], r[:, 2:0:-1], r[:, ::2]
r[None], r[:, None], r[..., None], d[0], d[0, 1], d[:, :1, 1:], d[..., :1], e[..., 0], r[v[0]]
R.from_tensor(m)[:, 1], R.from_tensor(m)[:, 1:][:, -1], r[9:]
r + 1, 2 * r, r - r, r / 2, r // 2, r % 2, r**2, -r, abs(r), r > 2, (r > 1) & ~(r > 4), r == 3
r + m[:, :1], m[:, :1] * r, np.int32(2) * r, e + [10, 20], d + [[[1]], [[2]]], r + c(rows)
e * tf.reduce_sum(e, 2, keepdims=True), r[..., None] + [1, 2], r + [[[1]], [[2]]]
=m[:, :1] == r, r == d, r != c([[1]]), r == None, c([[1, 2]]) + [[1, 2], [3, 4]]
tf.add(r, 1), tf.maximum(3, r), tf.cast(r, tf.float32), tf.square(d), tf.equal(x=r, y=r)
tf.add_n([r, r]), tf.clip_by_value(r, 2, 4), tf.zeros_like(r), tf.ones_like(d), tf.identity(r)
[f(r, a) for f in (tf.reduce_sum, tf.reduce_prod, tf.reduce_min, tf.reduce_max) for a in (0, 1)]
[tf.reduce_sum(x, axis) for x in (d, e) for axis in (None, 0, 1, -1, [0, 2])]
tf.reduce_mean(r, 1), tf.reduce_mean(d), tf.reduce_any(r > 3, 1), tf.reduce_all(r > 1, 0)
tf.math.reduce_variance(r / 1, 1), tf.math.reduce_std(r / 1, 0), tf.reduce_max(r, 1, True)
tf.math.unsorted_segment_sum(r, [0, 1, 0, 2], 3), tf.math.unsorted_segment_max(r, r % 2, 2)
tf.nn.softmax(r / 1), tf.cumsum(r, 1), tf.cumsum(d, 2, True, True), tf.cumsum(r, 0)
tf.concat([r, r], 0), tf.concat([r, m], 1), tf.concat([d, d], 2), tf.concat([e, e], -1)
tf.stack([r, r]), tf.stack([r, r], 1), tf.stack([r, r], 2)
tf.ragged.stack([v, v[:2]]).with_row_splits_dtype(tf.int64)
tf.gather(r, [3, 0]), tf.gather(v, r % 4), tf.gather(r, r % 4), tf.gather(d, [[1], [0]])
tf.gather(r, 2), tf.gather(r, c([[2, 0], [], [0], []]), batch_dims=1), tf.gather(e, [1], axis=2)
tf.gather_nd(r, [[0, 1], [3, 0]]), tf.gather_nd(d, [[0, 1]])
tf.gather_nd(m, c([[[0, 1]], []], None, 1))
tf.where(r > 2), tf.where(r > 2, r, -r), tf.where(r > 2, r, 0)
tf.ragged.boolean_mask(r, r > 2), tf.ragged.boolean_mask(m, m > 1), tf.ragged.boolean_mask(r, v > 2)
tf.expand_dims(r, 1), tf.squeeze(r[:, None], [1]), tf.squeeze(r[None], [0]), tf.tile(d, [2, 2, 2])
tf.reverse(d, [0, 2]), tf.one_hot(r, 3), tf.size(d), tf.rank(e), tf.shape(e)[0], tf.shape(e)[2]
tf.ragged.range(v), tf.ragged.range([1, 5], 4, 0.5), tf.ragged.map_flat_values(tf.add, r, y=r)
tf.ragged.row_splits_to_segment_ids([0, 2, 2, 3]), tf.ragged.segment_ids_to_row_splits(v, 6)
tf.ragged.stack_dynamic_partitions(r, [2, 0, 2, 0], 3)
tf.matmul(e, [[[1], [2]]] * 3), tf.matmul(e, e[:, :1], transpose_b=True)
tf.ragged.cross([r, m]), tf.ragged.cross_hashed([r, r.to_sparse()], 100)
tf.split(r, 2), tf.split(e, [1, 1], 2), tf.math.bincount(r), tf.math.bincount(r, r / 2, axis=-1)
=tf.debugging.assert_less(r, 7) is None, tf.debugging.assert_equal(r, r) is None
!tf.debugging.assert_greater(r, 1)
tf.nn.embedding_lookup(m, r % 4), tf.image.resize(R.from_tensor(ramp(2, 3, 3, 1), [1, 2]), [2, 2])
=tf.function(lambda x: x[:, 1] + x.shape[0], autograph=False)(R.from_tensor(m))
=gradient(lambda x: tf.reduce_mean(R.from_row_lengths(x, [1, 3])[:, -2:] ** 2, 1), v / 1)
=gradient(lambda x: R.from_row_lengths(x, [1, 3]).to_tensor() ** 2, v / 1)
!c([[1], 2])
!R.from_row_splits(v, [0, 3, 2, 4])
!R.from_row_lengths(v, [1, 1])
!R.from_value_rowids(v, [1, 0, 2, 2])
!r[4]
!r[:, 0]
!r + r[:, 1:]
!bool(r)
!tf.reduce_sum(r, 2)
"""

STRINGS = """
s.lower(t), s.upper(w), s.length(t, "UTF8_CHAR"), s.strip(t), s.substr(w, 0, 2), s.as_string(r)
s.regex_replace(t, "[ab]+", "<\\\\0>"), s.regex_full_match(w, tf.constant("a.*")), s.to_number("2")
s.join([t, t, "!"], "-"), s.join([w, "!"]), s.reduce_join(t), s.reduce_join(w, 1, separator="+")
s.to_hash_bucket_fast(w, 9), s.to_hash_bucket(t, 9), s.to_hash_bucket_strong(w, 9, [1, 2])
s.split(t), s.split(t, "b", 1), s.split("a b"), s.split(w, "b"), s.split(t[:, None])
s.bytes_split(t), s.bytes_split("ab"), s.unicode_split(t, "UTF-8"), s.unicode_split("é!", "UTF-8")
s.unicode_decode(w, "UTF-8"), s.unicode_decode_with_offsets(t, "UTF-8"), s.unicode_script(r)
s.unicode_split_with_offsets(t, "UTF-8"), s.unicode_transcode(t, "UTF-8", "UTF-16-BE")
[s.unicode_encode(x + 64, "UTF-8") for x in (v, r, d, m, m[None])]
s.ngrams(w, 2), s.ngrams(t, [1, 2], "_", ("<", ">")), s.ngrams(t[None], 2, pad_values="#")
s.format("{} and {}", (v, m)), s.unsorted_segment_join(t, [1, 0, 1], 2)
!s.format("{}", (v, m))
!s.ngrams(w, 0)
"""

SPARSE = """
p, sp.to_dense(p, -1), sp.to_indicator(p, 9), sp.eye(2, 3), sp.from_dense(t), tf.shape(p)
sp.reshape(p, [2, -1]), sp.transpose(p), sp.expand_dims(p, 1), sp.reset_shape(p, [5, 5])
sp.reset_shape(p), sp.concat(1, [p, p]), sp.concat(0, [p, sp.transpose(p)], True)
sp.split(p, 2, 0), sp.slice(p, [1, 0], [2, 2]), sp.retain(p, p.values > 2), sp.fill_empty_rows(p, 7)
sp.add(p, p), sp.add(m, p), sp.maximum(p, sp.from_dense(5 - m)), sp.minimum(p, p), p * m, p / 2
sp.reduce_sum(p), sp.reduce_sum(p, 1, True, True), sp.reduce_max(p, 0), sp.softmax(p / 1)
sp.sparse_dense_matmul(p, m, adjoint_a=True), sp.sparse_dense_matmul(m, p, adjoint_b=True)
sp.map_values(tf.add, p, p), tf.cast(p, tf.float32), tf.abs(p), tf.square(p), tf.negative(p)
sp.segment_sum(m, [0, 3], [0, 0]), sp.segment_mean(m / 1, [0, 3], [0, 2], 4)
sp.bincount(m, axis=-1), sp.bincount(p, maxlength=4), sp.bincount(r, r * 2, -1, minlength=9)
sp.cross([sp.from_dense(t[:, None]), t[:, None]]), sp.cross_hashed([p, m], 50)
tf.sets.intersection(m, m + 1), tf.sets.union(p, m), tf.sets.difference(p, m + 1), tf.sets.size(p)
tf.io.deserialize_many_sparse(tf.io.serialize_many_sparse(p), tf.int32), tf.io.serialize_sparse(p)
=repr(p), str(p.shape)
sp.bincount(v, minlength=tf.constant(7)), tf.math.bincount(r, minlength=v[-1] * 2)
tf.reduce_logsumexp(r / 2, 1)
!tf.exp(p / 1)
!tf.add(p, 1)
!tf.ones_like(p)
!sp.to_dense(m)
!sp.to_dense(tf.SparseTensor([[1], [0]], [1, 2], [2]))
"""


def scope(tf):
    def gradient(function, x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tf.convert_to_tensor(tape.gradient(y, x))

    constant, rows = tf.ragged.constant, [[1, 2, 3], [], [4], [5, 6]]
    matrix = tf.constant([[1, 2, 0], [0, 0, 0], [3, 0, 4], [5, 0, 0]])
    return {
        "R": tf.RaggedTensor,
        "c": constant,
        "s": tf.strings,
        "sp": tf.sparse,
        "gradient": gradient,
        "rows": rows,
        "r": constant(rows),
        "d": constant([[[1], [2, 3]], [[], [4, 5, 6], [7]]]),
        "e": constant([[[1, 2]], [], [[3, 4], [5, 6]]], ragged_rank=1),
        "v": tf.constant([1, 2, 3, 4]),
        "m": matrix,
        "p": tf.sparse.from_dense(matrix),
        "t": tf.constant([" Ab ba b", "", "é c"]),
        "w": constant([["abc", "é", "b"], [], ["ab"]]),
    }


test_ragged = table_test(TABLE, scope)
test_strings = table_test(STRINGS, scope)
test_sparse = table_test(SPARSE, scope)
