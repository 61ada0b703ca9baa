"""Reads a long reply in gulps, and larger ones when there are very many: waking up costs more than a few deltas do."""

from typing import Any, ClassVar

import httpcore
import trio

PROMPT_READS = 30  # of a response, before any pause
GULP = 0.03  # seconds
READS = 400  # a second, for all streams together
MAX_PAUSE = 1.0  # seconds
TRICKLE = 8_192  # bytes; a read that brings more is worth waking up for
WAIT = 0.002  # seconds; a read that takes longer has found nothing buffered


class PacedBackend(httpcore.TrioBackend):
    async def connect_tcp(self, *arguments: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        return _Paced(await super().connect_tcp(*arguments, **options))


class _Paced(httpcore.AsyncNetworkStream):
    _readers: ClassVar[set[_Paced]] = set()

    def __init__(self, stream: httpcore.AsyncNetworkStream, tls: bool = False) -> None:
        self._stream, self._tls, self._due, self._reads = stream, tls, 0.0, 0

    async def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._readers.add(self)
        try:
            if self._due:
                await trio.sleep_until(self._due)
            began = trio.current_time()
            data = await self._stream.read(max_bytes, timeout)
        finally:
            self._readers.discard(self)
        now, crowd = trio.current_time(), min(len(self._readers) / READS, MAX_PAUSE)
        self._reads += 1
        # TLS gives one record at a time, however many have come. To pause after each would hold the model up.
        caught_up = len(data) < TRICKLE and (now - began > WAIT or not self._tls)
        self._due = now + max(crowd, GULP) if caught_up and (self._reads > PROMPT_READS or crowd > GULP) else 0.0
        return data

    async def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._due, self._reads = 0.0, 0
        await self._stream.write(buffer, timeout)

    async def aclose(self) -> None:
        await self._stream.aclose()

    async def start_tls(self, *arguments: Any, **options: Any) -> httpcore.AsyncNetworkStream:
        return _Paced(await self._stream.start_tls(*arguments, **options), tls=True)

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
