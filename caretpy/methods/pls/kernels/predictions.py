"""Predictions for several component counts, accumulated one component at a time."""

import numpy as np

from caretpy.runtime.arrays import FloatArray, IntArray
from caretpy.runtime.jit import jit_internal, jit_kernel

_BLOCK_ROWS = 256  # rows whose scores and responses stay in the processor's cache


@jit_kernel
def predict_staged(
    component_counts: IntArray,
    x: FloatArray,
    x_means: FloatArray,
    projection: FloatArray,
    y_loadings: FloatArray,
    y_means: FloatArray,
) -> FloatArray:
    """Return one row of predictions for each of `component_counts`.

    `projection` and `y_loadings` have one row per component. With several responses, the prediction
    is the index of the first maximum.
    """
    (n, p), (ncomp, k), block = x.shape, y_loadings.shape, min(len(x), _BLOCK_ROWS)
    predicted, centered = np.empty((len(component_counts), n)), np.empty((block, p))
    responses, max_values = np.empty((k, block)), np.empty(block)
    for start in range(0, n, _BLOCK_ROWS):
        block_size, block_rows = min(_BLOCK_ROWS, n - start), x[start:]
        for i in range(block_size):
            for j in range(p):
                centered[i, j] = block_rows[i, j] - x_means[j]
        scores = np.dot(projection, centered[:block_size].T)
        for a in range(ncomp):
            score = scores[a]
            for response in range(k):
                loading, mean, total = (
                    y_loadings[a, response],
                    y_means[response],
                    responses[response],
                )
                for i in range(block_size):
                    total[i] = (total[i] if a else mean) + loading * score[i]
            for index in range(len(component_counts)):
                if max(min(component_counts[index], ncomp), 1) == a + 1:
                    _store_predictions(
                        responses, max_values, predicted[index, start : start + block_size]
                    )
    return predicted


@jit_internal
def _store_predictions(responses: FloatArray, max_values: FloatArray, out: FloatArray) -> None:
    for i in range(len(out)):
        max_values[i], out[i] = responses[0, i], responses[0, i] if len(responses) == 1 else 0.0
    for response in range(1, len(responses)):
        total, response_index = responses[response], float(response)
        for i in range(len(out)):
            value, best_response, max_value = total[i], out[i], max_values[i]
            out[i] = response_index if value > max_value else best_response
            max_values[i] = value if value > max_value else max_value
