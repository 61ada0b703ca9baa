"""Text on its way in and out: JSON as bytes, a file's encoding, and output that a terminal will not obey."""

import codecs
import json
import re

SNIFF = 8_192  # bytes at the start of a file, by which its kind is judged
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def json_bytes(value: object) -> bytes:
    """Compact UTF-8 JSON. A lone surrogate, which UTF-8 cannot carry, becomes `?`."""
    return _encode(value).encode(errors="replace")


def json_line(value: object) -> bytes:
    """One record, with no character inside that any reader would take for the end of a line."""
    text = _encode(value)
    if not text.isascii():
        text = text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")
    return text.encode(errors="replace") + b"\n"


def encoding_of(start: bytes) -> str:
    """The codec for a file that begins with `start`. It decodes a byte order mark as U+FEFF, so that one survives."""
    return {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}.get(start[:2], "utf-8")


def decode(data: bytes) -> str:
    """A whole file's text, for reading rather than for writing back."""
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def is_legible(data: bytes) -> bool:
    """Whether `decode` reads all of it. A U+FFFD that the file really has is no fault."""
    try:
        data.decode(encoding_of(data))
    except UnicodeDecodeError:
        return False
    return True


def is_binary(start: bytes) -> bool:
    return "\0" in decode(start)


def inert(text: str) -> str:
    """`text` with its control characters spelled out, but for tabs and line ends."""
    return re.sub(_CONTROLS, lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
