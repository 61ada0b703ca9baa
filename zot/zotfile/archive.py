"""Writes a `.zot` file, and unpacks one that may come from anyone. Both block.

`tarfile` only decodes single headers here: its own reader would take an extended header of any size into memory.
"""

import gzip
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from functools import partial
from io import BufferedIOBase
from pathlib import Path

from actors.failures import Failure
from zot.zotfile.canonical import BLOCK, CHUNK, digest_of
from zot.zotfile.tree import MAX_PACKED, MAX_TOTAL, Entry, Tree, not_plain

MAX_HEADERS = 100_000  # with those of what is passed over, such as the rest of a repository
MAX_EXTENDED, MAX_ALL_EXTENDED = 64 << 10, 16 << 20  # bytes in one extended header, and in all
MAX_PADDING = 1 << 20  # after the end mark
_WINDOW = 25  # as a power of two: the memory that a frame may ask for. `zstd -19` asks for 23
_GZIP = b"\x1f\x8b"
_PAX_RECORD = re.compile(rb"(\d{1,9}) ([^=]*)=")


def pack(tree: Tree, target: Path) -> str:
    """Return the digest. `target` is replaced in one step, or not at all."""
    temporary = target.with_name(f".{os.urandom(6).hex()}.zot")
    try:
        with zstd.ZstdFile(temporary, "x", options={zstd.CompressionParameter.checksum_flag: 1}) as file:
            digest = digest_of(tree, file.write)
        _check_size(temporary)
        temporary.replace(target)
    except OSError as error:
        error.filename = target if error.filename in (None, str(temporary)) else error.filename
        raise
    finally:
        temporary.unlink(missing_ok=True)
    return digest


def unpack(source: Path, root: Path, rename: Callable[[str], str] = str) -> Tree:
    """Into the empty folder `root`. `rename` gives each entry's name there, or nothing to pass it over."""
    _check_size(source)
    with source.open("rb") as raw:
        window: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _WINDOW}
        zipped = raw.peek(2).startswith(_GZIP)
        try:
            with gzip.GzipFile(fileobj=raw) if zipped else zstd.ZstdFile(raw, options=window) as stream:
                return _extract(_Reader(stream), Tree(root), rename)
        except EOFError:
            raise Failure("the archive is cut short") from None
        except (zstd.ZstdError, zlib.error, gzip.BadGzipFile, tarfile.HeaderError) as error:
            raise Failure(f"it is damaged, or no zotfile ({error})") from None


def _check_size(archive: Path) -> None:
    if archive.stat().st_size > MAX_PACKED:
        raise Failure(f"the archive is larger than {MAX_PACKED >> 20} MiB")


def _extract(reader: _Reader, tree: Tree, rename: Callable[[str], str]) -> Tree:
    for member in reader.members():
        name = rename(_cleaned(member.name))
        if not name or tree.leaves_out(name, member.isdir()):
            continue
        if member.type not in (tarfile.REGTYPE, tarfile.AREGTYPE, tarfile.DIRTYPE):
            raise not_plain(name)
        entry = Entry(name, True) if member.isdir() else Entry(name, False, member.size, bool(member.mode & 0o100))
        tree.add(entry)
        path = tree.root / name
        (path if entry.is_folder else path.parent).mkdir(parents=True, exist_ok=True)
        if not entry.is_folder:
            with open(path, "xb", opener=partial(os.open, mode=entry.mode)) as file:
                file.writelines(reader.content())
    return tree


def _cleaned(name: str) -> str:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if name.startswith("/") or ".." in parts:
        raise Failure(f"{name[:200]!r} leads out of the archive")
    return "/".join(parts)


class _Reader:
    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self._unread = 0  # of the current member
        self._total = self._extended = 0

    def members(self) -> Iterator[tarfile.TarInfo]:
        extended: dict[bytes, bytes] = {}
        for _ in range(MAX_HEADERS):
            if not any(block := self._read(BLOCK)):
                return self._finish()
            member = tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
            if member.size < 0:
                raise tarfile.HeaderError("a negative size")
            if member.type in (tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK):
                extended |= self._extension(member)
                continue
            member.name = extended[b"path"].decode(errors="surrogateescape") if b"path" in extended else member.name
            if b"sparse" in extended or extended.get(b"size", b"%d" % member.size) != b"%d" % member.size:
                raise not_plain(member.name)
            extended, self._unread = {}, 0 if member.isdir() else member.size
            padding = -self._unread % BLOCK
            self._total += self._unread
            if self._total > MAX_TOTAL:
                raise Failure(f"the archive unpacks to more than {MAX_TOTAL >> 20} MiB")
            yield member
            for _ in self.content():
                pass
            self._read(padding)
        raise Failure(f"the archive has more than {MAX_HEADERS:,} entries")

    def content(self) -> Iterator[bytes]:
        while size := min(self._unread, CHUNK):
            self._unread -= size
            yield self._read(size)

    def _extension(self, member: tarfile.TarInfo) -> dict[bytes, bytes]:
        self._extended += member.size
        if member.size > MAX_EXTENDED or self._extended > MAX_ALL_EXTENDED:
            raise tarfile.HeaderError("its extended headers are too large")
        data, at, found = self._read(member.size + -member.size % BLOCK)[: member.size], 0, {}
        if member.type == tarfile.GNUTYPE_LONGNAME:
            return {b"path": data.rstrip(b"\0")}
        while member.type == tarfile.XHDTYPE and at < len(data):
            if not (record := _PAX_RECORD.match(data, at)) or (at := at + int(record[1])) <= record.end():
                raise tarfile.HeaderError("a bad extended header")
            if (key := b"sparse" if b".sparse." in record[2] else record[2]) in (b"path", b"size", b"sparse"):
                found[key] = data[record.end() : at - 1]
        return found

    def _finish(self) -> None:
        """Only reading to the end has the checksum verified."""
        rest = self._read(BLOCK) + self._stream.read(MAX_PADDING)
        if rest.strip(b"\0") or len(rest) > MAX_PADDING:
            raise tarfile.HeaderError("there is more after its end")

    def _read(self, size: int) -> bytes:
        if len(data := self._stream.read(size)) < size:
            raise EOFError
        return data
