"""Compresses the content that checkpoints hold. Stores of 0.5.0 have zlib, which is slower."""

import zlib
from compression import zstd
from contextlib import suppress

_MAGIC = b"\x28\xb5\x2f\xfd"


class Packer:
    """One thread uses it at a time. It lasts, as setting a compressor up takes longer than a small file does."""

    def __init__(self) -> None:
        self._compressor = zstd.ZstdCompressor(1)

    def pack(self, data: bytes) -> bytes:
        return self._compressor.compress(data, zstd.ZstdCompressor.FLUSH_FRAME)


def unpack(packed: bytes) -> bytes | None:
    """None, or not what was packed, if it is damaged."""
    with suppress(zlib.error, zstd.ZstdError):
        return zstd.ZstdDecompressor().decompress(packed) if packed.startswith(_MAGIC) else zlib.decompress(packed)
    return None
