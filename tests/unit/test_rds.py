"""`readRDS` on synthetic files, most of which R would never write."""

import bz2
import gzip
import lzma
import struct
from compression import zstd

import numpy as np
import pytest

from caretpy import readRDS
from caretpy.inputs.formula.from_r import deparse_r_code
from caretpy.rcompat.objects import RObject

NULL, ATTRIBUTES, TAG = 254, 1 << 9, 1 << 10


def pack_words(*pack_integer_vector):
    return struct.pack(f">{len(pack_integer_vector)}i", *pack_integer_vector)


def pack_string(raw):
    return pack_words(9, len(raw)) + raw


def pack_symbol(name):
    return pack_words(1) + pack_string(name.encode())


def pack_character_vector(*items):
    return pack_words(16, len(items)) + b"".join(map(pack_string, items))


def pack_integer_vector(*values, **attributes):
    pairs = [pack_words(2 | TAG) + pack_symbol(name) + value for name, value in attributes.items()]
    vector = pack_words(13 | ATTRIBUTES * bool(pairs), len(values), *values)
    return vector + b"".join(pairs) + pack_words(NULL) * bool(pairs)


def pack_altrep(name, state):
    return pack_words(238, 2) + pack_symbol(name) + pack_words(NULL) + state + pack_words(NULL)


def pack_header(version=3, encoding=b"UTF-8"):
    return b"X\n" + pack_words(version, 0, 0, len(encoding)) + encoding


@pytest.fixture
def read_content(tmp_path):
    def run(content, **options):
        (tmp_path / "made.rds").write_bytes(content)
        return readRDS(tmp_path / "made.rds", **options)

    return run


INVALID_FILES = {
    "empty": (b"", "not written by R"),
    "csv": (b"a,b\n1,2\n", "not written by R"),
    "zip": (b"PK\x03\x04", "use `load`"),
    "invalid text": (
        pack_header() + pack_character_vector(b"d\xeda"),
        "not valid utf-8.*encoding=",
    ),
    "undeclared encoding": (
        b"X\n" + pack_words(2, 0, 0) + pack_character_vector(b"d\xeda"),
        "not valid utf-8",
    ),
    "unknown encoding": (
        pack_header(3, b"unicode_escape") + pack_character_vector(b"\xe9"),
        "unknown encoding",
    ),
    "decompression bomb": (gzip.compress(bytes(2**20)) * 4000, "not written by R"),
    "newer": (pack_header(4), "version 4"),
    "unknown type": (pack_header() + pack_words(99), "no type numbered 99"),
    "negative length": (pack_header() + pack_words(14, -5), "negative"),
    "huge length": (pack_header() + pack_words(14, -1, 2**20, 0), "raise `maxBytes`"),
    "huge string": (pack_header() + pack_words(16, 1, 9, 2**31 - 1), "raise `maxBytes`"),
    "huge list": (pack_header() + pack_words(19, 10**7), "raise `maxBytes`"),
    "huge shape": (
        pack_header() + pack_integer_vector(dim=pack_integer_vector(0, 2**31 - 1)),
        "raise `maxBytes`",
    ),
    "truncated vector": (pack_header() + pack_words(14, 10**8), "truncated"),
    "dangling reference": (
        pack_header() + pack_words(255 | 5 << 8),
        "reference index is out of range",
    ),
    "deep lists": (pack_header() + pack_words(19, 1) * 10**4, "nested more than 150"),
    "deep pairlists": (pack_header() + pack_words(2) * 10**4, "nested more than 150"),
    "deep attributes": (pack_header() + pack_words(2 | ATTRIBUTES) * 10**4, "nested more than 150"),
    "deep byte code": (
        pack_header() + pack_words(21, 0) + pack_words(NULL, 1, 21) * 10**4,
        "nested more than",
    ),
    "wrong shape": (
        pack_header() + pack_integer_vector(1, 2, dim=pack_integer_vector(3, 1)),
        "stated size",
    ),
    "numbers as names": (
        pack_header() + pack_integer_vector(1, names=pack_integer_vector(1)),
        "'names' is not text",
    ),
    "factor code out of range": (
        pack_header()
        + pack_integer_vector(
            3, levels=pack_character_vector(b"a"), **{"class": pack_character_vector(b"factor")}
        ),
        "damaged",
    ),
    "unknown ALTREP class": (
        pack_header() + pack_altrep("mmap_real", pack_words(2, NULL, NULL)),
        "only R can expand",
    ),
    "empty fit": (
        pack_header()
        + pack_words(19 | ATTRIBUTES, 0, 2 | TAG)
        + pack_symbol("class")
        + pack_character_vector(b"train")
        + pack_words(NULL),
        "no modelInfo",
    ),
}


@pytest.mark.parametrize("case", INVALID_FILES)
def test_error_names_the_file_and_the_cause(read_content, case):
    content, cause = INVALID_FILES[case]
    with pytest.raises(ValueError, match=f"made.rds cannot be read: .*{cause}"):
        read_content(content)


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd.compress]
)
def test_file_truncated_at_any_offset_raises(read_content, compress):
    content = compress(
        pack_header() + pack_integer_vector(7, 8, names=pack_character_vector(b"a", b"b"))
    )
    assert read_content(content).to_dict() == {"a": 7, "b": 8}
    for size in range(len(content)):
        with pytest.raises(ValueError, match=r"made\.rds cannot be read"):
            read_content(content[:size])


def test_wrong_checksum_raises(read_content):
    content = gzip.compress(pack_header() + pack_integer_vector(7))
    with pytest.raises(ValueError, match="damaged"):
        read_content(content[:-8] + bytes(4) + content[-4:])


def test_max_bytes_sets_the_memory_limit(read_content):
    content = pack_header() + pack_integer_vector(*range(200_000))
    assert np.array_equal(read_content(gzip.compress(content)), np.arange(200_000))
    with pytest.raises(ValueError, match="more than 1,000,000 bytes"):
        read_content(content, maxBytes=10**6)
    with pytest.raises(ValueError, match="maxBytes"):
        read_content(content, maxBytes=0)


def test_shared_and_circular_environments_are_not_expanded(read_content):
    """Each environment holds the one before it twice, and is its own parent."""
    chain = [
        pack_words(4, 0, 255 | n << 8, NULL, 19, 2, *[255 | max(n - 1, 1) << 8] * 2, NULL)
        for n in range(1, 101)
    ]
    assert read_content(pack_header() + pack_words(19, 100) + b"".join(chain)) == [None] * 100


@pytest.mark.parametrize(
    ("encoding", "raw", "text"),
    [
        (b"UTF-8", "día".encode(), "día"),
        (b"CP1251", "да".encode("cp1251"), "да"),
        (b"ISO-8859-1", b"d\xeda", "día"),
        (b"ANSI_X3.4-1968", "día".encode(), "día"),
    ],
)
def test_unmarked_text_is_in_the_writers_encoding(read_content, encoding, raw, text):
    assert read_content(pack_header(3, encoding) + pack_character_vector(raw)).tolist() == [text]


def test_encoding_overrides_the_header_but_not_valid_flagged_strings(read_content):
    latin1_flag, utf8_flag = 1 << 14, 1 << 15
    strings = [(0, b"\xe4\xe0"), (utf8_flag, b"\xe4\xe0"), (utf8_flag, "é".encode())]
    strings.append((latin1_flag, b"\xe9\x80\x81"))
    content = (
        pack_header()
        + pack_words(16, 4)
        + b"".join(pack_words(9 | f, len(s)) + s for f, s in strings)
    )
    assert read_content(content, encoding="cp1251").tolist() == ["да", "да", "é", "é€\x81"]


@pytest.mark.parametrize("encoding", ["cp9", "hex", "", 1252])
def test_an_unknown_encoding_is_rejected(read_content, encoding):
    with pytest.raises(ValueError, match="`encoding` must name a text encoding"):
        read_content(pack_header() + pack_integer_vector(1), encoding=encoding)


def test_strings_in_a_discarded_environment_are_not_decoded(read_content):
    environment = pack_words(4, 0, NULL, NULL) + pack_character_vector(b"d\xeda") + pack_words(NULL)
    assert read_content(
        pack_header() + pack_words(19, 2) + environment + pack_character_vector(b"a")
    ) == [None, ["a"]]


def test_64_bit_integers(read_content):
    class_attribute = (
        pack_words(2 | TAG)
        + pack_symbol("class")
        + pack_character_vector(b"integer64")
        + pack_words(NULL)
    )
    content = (
        pack_words(14 | ATTRIBUTES, 3)
        + struct.pack(">3q", 2**62 + 1, -1, -(2**63))
        + class_attribute
    )
    assert read_content(pack_header() + content).fillna(0).tolist() == [2**62 + 1, -1, 0]


def test_formula_length_and_depth_are_limited():
    def build_call(function, *arguments):
        return RObject("language", [RObject("symbol", [function]), *arguments])

    deep = wide = RObject("symbol", ["x" * 10_000])
    for _ in range(2000):
        deep, wide = (
            build_call("log", deep),
            build_call("+", wide, RObject("symbol", ["x" * 10_000])),
        )
    with pytest.raises(ValueError, match="nested more than"):
        deparse_r_code(deep)
    with pytest.raises(ValueError, match="longer than"):
        deparse_r_code(wide)
