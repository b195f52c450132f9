"""Seeded mutations of files that R wrote: each is read and predicts, or raises ValueError."""

import bz2
import gzip
import lzma
import re
import struct
from compression import zstd
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from caretpy import readRDS

MUTATION_COUNT = 40
EXTREME_VALUES = (-(2**31), -7, 0, 1, 2, 100, 10**6, 2**31 - 1)
NUMERIC_VECTOR_HEADER = re.compile(rb"\0\0[\0-\3][\x0a\x0d\x0e]\0\0\0[^\0]")
NEWDATA = pd.DataFrame({"a": [0.1, 0.5, 0.9], "b": [0.0, 1.0, -1.0], "g": ["u", "v", "w"]})

SERIALIZE = """
set.seed(1)
d <- data.frame(a = runif(36), b = round(rnorm(36), 1), g = factor(c("u", "v", "w")))
d$z <- d$a + d$b
d$y <- factor(d$z > median(d$z), labels = c("p", "q"))
train_once <- function(...) {{
  fit <- train(..., trControl = trainControl("none", classProbs = TRUE))
  fit$modelInfo <- Filter(Negate(is.function), fit$modelInfo)
  fit
}}
bytes <- serialize({value}, NULL, refhook = function(environment) "omitted")
as.integer(memCompress(bytes, "xz"))
"""
FITS = {
    "rf": 'train_once(d[1:3], d$y, "rf", ntree = 3)',
    "svm": 'train_once(y ~ a + g, d, method = "svmRadial")',
    "knn": 'train_once(y ~ a + b, d, method = "knn", preProcess = c("knnImpute", "pca"))',
    "pls": 'train_once(y ~ poly(a, 2) + b, d, method = "pls")',
    "lm": 'train_once(d[1:3], d$a * d$b, "lm")',
    "rpart": 'train_once(d[1:3], d$y, "rpart", tuneGrid = data.frame(cp = 0))',
    "gbm": """train_once(d[1:3], d$z, "gbm", verbose = FALSE, tuneGrid = data.frame(
      n.trees = 3, interaction.depth = 2, shrinkage = 0.1, n.minobsinnode = 2))""",
    "glmnet": 'train_once(y ~ a + b, d, method = "glmnet", nlambda = 5)',
}
FRAME = """local({
  frame <- data.frame(id = 1:3, text = as.character(c(1e5, 2, 3)), f = addNA(c("a", "b", NA)))
  frame$time <- as.POSIXlt(.POSIXct(1:3), "Europe/Paris")
  frame$period <- lubridate::years(1:3)
  frame$matrix <- matrix(1:6, 3)
  frame
})"""


def serialize_in_r(r, value):
    return lzma.decompress(r(SERIALIZE.format(value=value)).astype(np.uint8).tobytes())


def flip_bit(content, rng):
    mutated = bytearray(content)
    mutated[rng.integers(len(content))] ^= 1 << rng.integers(8)
    return mutated


def mutate_vector(content, rng):
    """Drop or replace one element of a numeric vector, which keeps the file well-formed."""
    start = int(rng.choice([match.end() for match in NUMERIC_VECTOR_HEADER.finditer(content)]))
    length, element = content[start - 1], struct.Struct(">d" if content[start - 5] == 14 else ">i")
    mutated = bytearray(content)
    if rng.random() < 0.25:
        mutated[start - 1 : start + element.size] = [length - 1]
    else:
        offset = start + element.size * int(rng.integers(length))
        mutated[offset : offset + element.size] = element.pack(rng.choice(EXTREME_VALUES))
    return mutated


def read_mutants(content, mutations, path):
    """Return what is read from the mutants of `content`. At least one must be rejected."""
    rng, values = np.random.default_rng(0), []
    for index in range(MUTATION_COUNT):
        path.write_bytes(mutations[index % len(mutations)](content, rng))
        with suppress(ValueError):
            values.append(readRDS(path))
    assert len(values) < MUTATION_COUNT
    return values


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("family", FITS)
def test_a_mutated_fit_predicts_or_raises_value_error(r, tmp_path, family):
    content, predictions = serialize_in_r(r, FITS[family]), []
    for fit in read_mutants(content, [flip_bit, mutate_vector, mutate_vector], tmp_path / "m.rds"):
        with suppress(ValueError):
            predictions.append(fit.predict(NEWDATA, "prob" if fit.levels else "raw"))
    assert {len(predicted) for predicted in predictions} == {len(NEWDATA)}


def test_a_mutated_frame_is_read_or_raises_value_error(r, tmp_path):
    content = serialize_in_r(r, FRAME)
    values = read_mutants(content, [flip_bit, mutate_vector], tmp_path / "m.rds")
    assert any(isinstance(value, pd.DataFrame) for value in values)


@pytest.mark.parametrize("compression", [gzip, bz2, lzma, zstd], ids=lambda module: module.__name__)
def test_a_mutated_compressed_stream_gives_the_data_or_value_error(r, tmp_path, compression):
    checksum = {"options": {zstd.CompressionParameter.checksum_flag: 1}}
    content = serialize_in_r(r, "as.numeric(1:99) / 2")
    content = compression.compress(content, **(checksum if compression is zstd else {}))
    for values in read_mutants(content, [flip_bit], tmp_path / "m.rds"):
        np.testing.assert_array_equal(values, np.arange(1, 100) / 2)
