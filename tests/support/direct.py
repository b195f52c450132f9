"""Helpers for the parity tests of direct calls and of bare R objects."""

import numpy as np

from caretpy import load, readRDS, save

SERIALIZE_IN_R = """
serialize_bytes <- function(object) {
  path <- tempfile()
  saveRDS(object, path, compress = "xz")
  as.integer(readBin(path, "raw", file.size(path)))
}
"""
"""R code that defines ``serialize_bytes``, whose result `read_serialized` reads."""


def read_serialized(saved_bytes, directory):
    path = directory / "object.rds"
    path.write_bytes(np.asarray(saved_bytes).astype(np.uint8).tobytes())
    return readRDS(path)


def save_and_load(model, directory):
    save(model, path := directory / "model.caretpy")
    return load(path)
