"""Keeps what a model cannot see of a file, or cannot type: its encoding, its byte order mark and its line ends."""

from actors.failures import ToolError
from zot.text import encoding_of, is_binary

BOM, UNKNOWN = "\ufeff", "\ufffd"
_NOT_UTF8 = "it is not UTF-8, but Latin-1 or the like"


def to_utf8(data: bytes, name: str) -> bytes:
    """`from_utf8` gives back every byte."""
    if (encoding := encoding_of(data)) == "utf-8":
        return data
    try:
        return data.decode(encoding, "surrogatepass").encode(errors="surrogatepass")
    except UnicodeError:
        raise ToolError(f"{name} starts as UTF-16, but is damaged") from None


def from_utf8(text: bytes, encoding: str) -> bytes:
    return text if encoding == "utf-8" else text.decode(errors="surrogatepass").encode(encoding, "surrogatepass")


def check_edit(data: bytes, old: str, new: str) -> None:
    """Refuse one that would spoil a file in an encoding that we do not know."""
    if UNKNOWN in old + new and _is_legacy(data):
        raise ToolError(f"{_NOT_UTF8}, and U+FFFD stands for one of its bytes; keep that character out of the edit")
    if old.isascii() and not new.isascii() and _is_legacy(data):
        raise ToolError(f"{_NOT_UTF8}, so only ASCII can be added; for more, convert it first, as with iconv")


def in_style_of(old: bytes, content: str, name: str) -> tuple[bytes, str]:
    """The bytes that replace a file which starts with `old`, and what they keep of its style, in words."""
    if UNKNOWN in content and _is_legacy(old):
        raise ToolError(f"{name} is unchanged; {_NOT_UTF8}, and the bytes that you saw as U+FFFD would be lost")
    if is_binary(old) or content.startswith("#!"):  # which works only as the first bytes, and with LF
        return content.encode(), ""
    text, kept = old.decode(encoding := encoding_of(old), "replace"), []
    if text.startswith(BOM):
        content = BOM + content.removeprefix(BOM)
        kept.append("byte order mark" if encoding == "utf-8" else "UTF-16")
    if "\n" in content and "\r" not in content and 0 < text.count("\r\n") == text.count("\n"):
        content = content.replace("\n", "\r\n")
        kept.append("CRLF line ends")
    return content.encode(encoding), " and ".join(kept)


def _is_legacy(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeError:
        return encoding_of(data) == "utf-8"
    return False
