"""Decoding the strings of a file that R wrote."""

import re
from dataclasses import dataclass

_LATIN1_FLAG, _UTF8_FLAG = 1 << 14, 1 << 15
_UTF8_COMPATIBLE = re.compile(r"|UTF-?8|CP65001|(US-)?ASCII|ANSI_X3\.4-1968|646|unknown", re.I)
_LOCALE_ENCODINGS = re.compile(  # Python has other codecs, such as "unicode_escape"
    r"(CP|WINDOWS-)\d+|ISO-?8859-\d+|LATIN-?\d+|EUC-?\w+|GB\w+|KOI8-\w|BIG5(-HKSCS)?|SHIFT_JIS|SJIS"
    r"|TIS-620",
    re.I,
)
# R reads Latin-1 as Windows-1252, which assigns characters to most of its control codes.
_WINDOWS_1252 = {
    code: character
    for code in range(0x80, 0xA0)
    if (character := bytes([code]).decode("cp1252", "ignore"))
}


def check_encoding(encoding: str | None) -> None:
    """Raise ValueError unless `encoding` is None or the name of a text codec."""
    try:
        if encoding is not None:
            "R".encode(encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f'`encoding` must name a text encoding, such as "cp1252", not {encoding!r}.'
        ) from error


@dataclass(frozen=True)
class TextDecoder:
    """Decodes a string by its own encoding flag, or else by the file's native encoding.

    Attributes:
        declared_encoding: From the file's header; empty in format version 2, which has none.
        override_encoding: The user's `encoding`. It replaces `declared_encoding`, and applies to
            invalid strings flagged as UTF-8, which R's text readers produce without checking.
    """

    declared_encoding: str
    override_encoding: str | None

    def decode(self, raw: bytes, flags: int) -> str:
        if raw.isascii():
            return raw.decode("ascii")
        if flags & _LATIN1_FLAG:
            return raw.decode("latin-1").translate(_WINDOWS_1252)
        encoding = "utf-8" if flags & _UTF8_FLAG else self._get_native_encoding()
        try:
            return raw.decode(encoding)
        except (UnicodeError, LookupError) as error:
            if flags & _UTF8_FLAG and self.override_encoding:
                return self.decode(raw, 0)
            raise ValueError(
                f"the string {raw[:60]!r} is not valid {encoding}. Pass the encoding that it was "
                'written in, such as encoding="cp1252".'
            ) from error

    def _get_native_encoding(self) -> str:
        if self.override_encoding:
            return self.override_encoding
        if _UTF8_COMPATIBLE.fullmatch(self.declared_encoding):
            return "utf-8"
        if _LOCALE_ENCODINGS.fullmatch(self.declared_encoding):
            return self.declared_encoding
        raise ValueError(
            f"it declares the unknown encoding {self.declared_encoding[:60]!r}. Pass `encoding`."
        )
