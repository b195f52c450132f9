"""Decoders of xgboost's model formats: UBJSON, JSON, and the binary format that 3.1 removed.

Each gives the "learner" object of the JSON schema, or the part of it that prediction needs.
"""

import json
import struct
from typing import Any

import numpy as np

type Document = dict[str, Any]

KEY_BY_NODE_FIELD = {
    "left_child": "left_children",
    "right_child": "right_children",
    "column": "split_indices",
    "missing_goes_left": "default_left",
    "value": "split_conditions",
    "gain": "loss_changes",
    "cover": "sum_hessian",
}
"""The key in a tree's JSON object for each field of `kernels.NODE`."""

_NUMBER_FORMATS = {
    b"i": ">b", b"U": ">B", b"I": ">h", b"l": ">i", b"L": ">q", b"d": ">f", b"D": ">d",
}  # fmt: skip
_CONSTANTS = {b"T": True, b"F": False, b"Z": None}
_MAX_DEPTH = 32
_SNAPSHOT_PREFIX = b"CONFIG-offset:"  # xgboost 1.0 to 1.2; an 8-byte offset follows it
_BINARY_NODE = np.dtype(
    [("parent", "<i4"), ("left", "<i4"), ("right", "<i4"), ("split", "<u4"), ("value", "<f4")]
)
_BINARY_STATISTICS = np.dtype([("gain", "<f4"), ("cover", "<f4"), ("unused", "V8")])


def decode_model(raw: bytes) -> Document:
    """Return the document with the keys "learner" and "version". Raises ValueError."""
    if raw[:1] == b"{" and raw[1:2] in b'" \n':
        document = json.loads(raw)
    elif raw[:1] == b"{" and raw[1:2] in _NUMBER_FORMATS:
        document = _UbjsonReader(raw).read_value()
    else:
        document = _BinaryReader(raw).read_model()
    return document.get("Model", document)  # a memory snapshot also has the "Config"


class _Reader:
    def __init__(self, raw: bytes) -> None:
        self.raw, self.position = raw, 0

    def read_bytes(self, size: int) -> bytes:
        start, self.position = self.position, self.position + size
        if size < 0 or self.position > len(self.raw):
            raise ValueError("its data are truncated")
        return self.raw[start : self.position]

    def skip_prefix(self, prefix: bytes) -> bool:
        """Return whether `prefix` comes next, and if so advance past it."""
        if is_present := self.raw.startswith(prefix, self.position):
            self.position += len(prefix)
        return is_present

    def read_fields(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read_bytes(struct.calcsize(layout)))

    def read_array(self, dtype: Any, length: int) -> np.ndarray:
        return np.frombuffer(self.read_bytes(length * np.dtype(dtype).itemsize), dtype)


class _UbjsonReader(_Reader):
    def read_value(self, depth: int = 0) -> Any:
        marker = self.read_bytes(1)
        if marker in _NUMBER_FORMATS:
            return self.read_fields(_NUMBER_FORMATS[marker])[0]
        if marker in _CONSTANTS:
            return _CONSTANTS[marker]
        if marker == b"S":
            return self.read_string()
        if depth > _MAX_DEPTH or marker not in b"[{":
            raise ValueError(f"its UBJSON is invalid at byte {self.position - 1}")
        if marker == b"[":
            return self.read_list(depth + 1)
        members = {}
        while not self.skip_prefix(b"}"):
            key = self.read_string()
            members[key] = self.read_value(depth + 1)
        return members

    def read_length(self) -> int:
        return self.read_fields(_NUMBER_FORMATS[self.read_bytes(1)])[0]

    def read_string(self) -> str:
        return self.read_bytes(self.read_length()).decode(errors="replace")

    def read_list(self, depth: int) -> Any:
        dtype = _NUMBER_FORMATS[self.read_bytes(1)] if self.skip_prefix(b"$") else None
        if self.skip_prefix(b"#"):
            length = self.read_length()
            if dtype:
                return self.read_array(dtype, length)
            return [self.read_value(depth) for _ in range(length)]
        items = []
        while not self.skip_prefix(b"]"):
            items.append(self.read_value(depth))
        return items


class _BinaryReader(_Reader):
    """Reads little-endian C structs. The padding in each layout is unused or reserved fields."""

    def read_model(self) -> Document:
        if self.skip_prefix(_SNAPSHOT_PREFIX):
            self.read_bytes(8)
        self.skip_prefix(b"binf")
        base_score, feature_count, class_count, has_attributes, major, minor = self.read_fields(
            "<fIii4xII108x"
        )
        objective, name = self.read_string(), self.read_string()
        booster = self.read_linear_model() if name == "gblinear" else self.read_trees(name)
        attribute_count = self.read_length() if has_attributes else 0
        learner = {
            "attributes": {self.read_string(): self.read_string() for _ in range(attribute_count)},
            "gradient_booster": booster | {"name": name},
            "learner_model_param": {
                "base_score": repr(base_score),
                "num_class": class_count,
                "num_feature": feature_count,
            },
            "objective": {"name": objective},
        }
        return {"learner": learner, "version": [major, minor] if major else [0]}

    def read_length(self) -> int:
        return self.read_fields("<Q")[0]

    def read_string(self) -> str:
        return self.read_bytes(self.read_length()).decode(errors="replace")

    def read_linear_model(self) -> Document:
        self.read_bytes(136)
        return {"model": {"weights": self.read_array("<f4", self.read_length())}}

    def read_trees(self, booster_name: str) -> Document:
        (tree_count,) = self.read_fields("<i156x")
        trees = [self.read_tree() for _ in range(tree_count)]
        booster: Document = {
            "model": {"trees": trees, "tree_info": self.read_array("<i4", tree_count)}
        }
        if booster_name == "dart" and tree_count:
            booster["weight_drop"] = self.read_array("<f4", self.read_length())
        return booster

    def read_tree(self) -> Document:
        (node_count,) = self.read_fields("<4xi140x")
        nodes = self.read_array(_BINARY_NODE, node_count)
        statistics = self.read_array(_BINARY_STATISTICS, node_count)
        return {
            "left_children": nodes["left"],
            "right_children": nodes["right"],
            "split_indices": nodes["split"] & 0x7FFFFFFF,
            "default_left": nodes["split"] >> 31,
            "split_conditions": nodes["value"],
            "loss_changes": statistics["gain"],
            "sum_hessian": statistics["cover"],
        }
