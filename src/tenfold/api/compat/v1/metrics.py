"""`tf.compat.v1.metrics`. Each gives its value so far, and an op that adds a batch to it."""

from collections.abc import Callable
from typing import Any

import tenfold as _tf
from tenfold.api.compat.v1 import graphs as _graphs
from tenfold.frontend.graph_variable import make_variable as _make_variable

_COLLECTIONS = _graphs.GraphKeys.LOCAL_VARIABLES, _graphs.GraphKeys.METRIC_VARIABLES


def _aligned(a: Any, b: Any) -> tuple[Any, Any]:
    """Without the last axis, of size 1, that only one of them has."""
    a, b = _tf.convert_to_tensor(a), _tf.convert_to_tensor(b)
    if a.shape.rank and b.shape.rank and abs(a.shape.rank - b.shape.rank) == 1:
        if a.shape.rank > b.shape.rank and a.shape[-1] in (1, None):
            return _tf.squeeze(a, [-1]), b
        if b.shape.rank > a.shape.rank and b.shape[-1] in (1, None):
            return a, _tf.squeeze(b, [-1])
    return a, b


def _streamed(
    terms: dict[str, Any],
    result: Callable[..., Any],
    weights: Any,
    name: str,
    *collections: Any,
    kept: tuple[int, ...] = (),
) -> tuple[Any, Any]:
    """Keeps the weighted sum of each term in a variable. `result` is a function of the sums.

    `kept` are the sizes of the terms' first axes, which are not summed.
    """
    if _tf.executing_eagerly():
        raise RuntimeError("tf.compat.v1.metrics is not supported in eager execution.")
    with _tf.name_scope(name):
        sums, updated = [], []
        for label, term in terms.items():
            values = _tf.cast(term, _tf.float32)
            if weights is not None:
                pair = values, _tf.cast(weights, _tf.float32)
                values = _tf.multiply(*(pair if kept else _aligned(*pair)))
            sums.append(
                _make_variable(lambda: _tf.zeros(kept), False, name=label, collections=_COLLECTIONS)
            )
            updated.append(
                sums[-1].assign_add(_tf.reduce_sum(_tf.reshape(values, [*kept, -1]), -1))
            )
        pair = _tf.identity(result(*sums), "value"), _tf.identity(result(*updated), "update_op")
    for keys, item in zip(collections, pair, strict=True):
        _graphs.add_to_collections(keys, item)
    return pair


def _mean_terms(values: Any) -> dict[str, Any]:
    return {"total": values, "count": _tf.ones_like(values)}


def mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[Any, Any]:
    """The weighted mean."""
    collections = metrics_collections, updates_collections
    return _streamed(_mean_terms(values), _ratio, weights, name or "mean", *collections)


def _metric(
    default_name: str, terms: Callable[..., Any], result: Callable[..., Any]
) -> Callable[..., Any]:
    def metric(
        labels: Any,
        predictions: Any,
        weights: Any = None,
        metrics_collections: Any = None,
        updates_collections: Any = None,
        name: str | None = None,
    ) -> tuple[Any, Any]:
        """The metric's value so far, and the op that adds a batch to it."""
        labels, predictions = _aligned(labels, predictions)
        predictions.shape.assert_is_compatible_with(labels.shape)
        collections = metrics_collections, updates_collections
        found = terms(labels, predictions)
        return _streamed(found, result, weights, name or default_name, *collections)

    metric.__name__ = default_name
    return metric


def _outcomes(*kinds: str) -> Callable[..., Any]:
    def terms(labels: Any, predictions: Any) -> dict[str, Any]:
        actual, said = _tf.cast(labels, _tf.bool), _tf.cast(predictions, _tf.bool)
        cases = {
            "true_positives": actual & said,
            "false_positives": ~actual & said,
            "true_negatives": ~actual & ~said,
            "false_negatives": actual & ~said,
        }
        return {f"{kind}/count" if kinds[1:] else "count": cases[kind] for kind in kinds}

    return terms


def _share(hits: Any, misses: Any) -> Any:
    return _ratio(hits, hits + misses)


def _squared_errors(labels: Any, predictions: Any) -> dict[str, Any]:
    return _mean_terms(_tf.square(predictions - labels))


_ratio = _tf.math.divide_no_nan
accuracy = _metric("accuracy", lambda y, p: _mean_terms(_tf.equal(y, _tf.cast(p, y.dtype))), _ratio)
mean_absolute_error = _metric("mean_absolute_error", lambda y, p: _mean_terms(abs(p - y)), _ratio)
mean_squared_error = _metric("mean_squared_error", _squared_errors, _ratio)
root_mean_squared_error = _metric(
    "root_mean_squared_error", _squared_errors, lambda *sums: _tf.sqrt(_ratio(*sums))
)
precision = _metric("precision", _outcomes("true_positives", "false_positives"), _share)
recall = _metric("recall", _outcomes("true_positives", "false_negatives"), _share)
true_positives, false_positives, true_negatives, false_negatives = (
    _metric(kind, _outcomes(kind), _tf.identity)
    for kind in ("true_positives", "false_positives", "true_negatives", "false_negatives")
)


def auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Any = None,
) -> tuple[Any, Any]:
    """The area under the ROC or the PR curve, from the counts at some thresholds."""
    if curve not in ("ROC", "PR") or summation_method not in _HEIGHTS:
        raise ValueError(f"curve must be ROC or PR, and summation_method one of {list(_HEIGHTS)}")
    labels, predictions = _aligned(labels, predictions)
    if weights is not None:
        weights = _aligned(weights, predictions)[0]
    even = [step / (num_thresholds - 1) for step in range(1, num_thresholds - 1)]
    levels = [-1e-7, *(even if thresholds is None else sorted(thresholds)), 1 + 1e-7]
    predictions = _tf.cast(predictions, _tf.float32)
    shape = _tf.concat([[-1], _tf.ones([_tf.rank(predictions)], _tf.int32)], 0)
    inside = (predictions >= 0) & (predictions <= 1)
    with _tf.control_dependencies(
        [_tf.assert_equal(inside, True, "predictions must be in [0, 1]")]
    ):
        said = predictions > _tf.reshape(levels, shape)
    kinds = "true_positives", "false_negatives", "true_negatives", "false_positives"

    def area(hits: Any, misses: Any, rejections: Any, alarms: Any) -> Any:
        x = y = (hits + 1e-6) / (hits + misses + 1e-6)
        if curve == "ROC":
            x = alarms / (alarms + rejections + 1e-6)
        else:
            y = (hits + 1e-6) / (hits + alarms + 1e-6)
        return _tf.reduce_sum((x[:-1] - x[1:]) * _HEIGHTS[summation_method](y[:-1], y[1:]))

    terms, collections = _outcomes(*kinds)(labels, said), (metrics_collections, updates_collections)
    return _streamed(terms, area, weights, name or "auc", *collections, kept=(len(levels),))


_HEIGHTS = {
    "trapezoidal": lambda a, b: (a + b) / 2,
    "minoring": _tf.minimum,
    "majoring": _tf.maximum,
}
