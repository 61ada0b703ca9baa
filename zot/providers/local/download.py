"""Fetches a model from Hugging Face. A file gets its name only once it is whole, and its checksum is right."""

import hashlib
import os
import re
import shutil
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from io import BufferedRandom
from pathlib import Path
from urllib.parse import quote

import httpx
import trio
from attrs import frozen

from actors.failures import Failure
from zot.config.home import make_private_folder
from zot.dialog import Dialog, Dismissed
from zot.http import parse_url
from zot.net import client_for
from zot.providers.local.files import Wanted, whole_models
from zot.system import try_lock

BLOCK = 4 * 1024 * 1024
PAUSES = (0, 1, 3, 10)  # seconds before each try in a row that has brought nothing
Chooser = Callable[[list[str]], list[str]]  # from all of a repository's files to those wanted; or a `Failure`


@frozen
class _File:
    url: str
    path: Path
    size: int
    sha256: str  # the hub lists none for a small file
    commit: str

    @property
    def partial(self) -> Path:
        """Named for its content, so that a newer upload is never added to the start of an older one."""
        return self.path.with_name(f"{self.path.name}.{(self.sha256 or self.commit)[:12]}.part")

    @property
    def missing(self) -> int:
        return self.size - next((path.stat().st_size for path in (self.path, self.partial) if path.exists()), 0)


async def download(wanted: Wanted, folder: Path, dialog: Dialog | None, confirm: bool) -> Path:
    """The first file of a GGUF model."""
    return await download_files(wanted.repository, partial(_choose_gguf, wanted), folder, dialog, confirm)


async def download_files(repository: str, choose: Chooser, folder: Path, dialog: Dialog | None, confirm: bool) -> Path:
    """Fetch the chosen files in order, and return the first. What an earlier try left is carried on from."""
    hub = parse_url(os.environ.get("HF_ENDPOINT") or "https://huggingface.co", "HF_ENDPOINT").geturl().rstrip("/")
    async with client_for(hub) as client:
        client.follow_redirects = True  # httpx keeps the token from any other host
        if token := os.environ.get("HF_TOKEN", "").strip():
            if not (token.isascii() and token.isprintable()):
                raise Failure("HF_TOKEN has characters that no token has; copy it again")
            client.headers["authorization"] = f"Bearer {token}"
        files = await _list(client, hub, repository, choose, folder)
        total, missing = sum(file.size for file in files), sum(file.missing for file in files)
        name = f"{files[0].path.name} from {repository}"
        amount = _size(total) if missing == total else f"{_size(missing)} left of {_size(total)}"
        if confirm and dialog and not await dialog.confirm(f"Download {name} ({amount}) to {folder}?"):
            raise Dismissed
        make_private_folder(folder)
        if (free := shutil.disk_usage(folder).free) < missing:
            raise Failure(f"{name} needs {_size(missing)}, and the disk of {folder} has {_size(free)} free")
        with dialog.progress(f"Downloading {name}") if dialog else nullcontext(lambda done, total: None) as report:
            have = {file: file.size * file.path.exists() for file in files}

            def count(file: _File, size: int) -> None:
                have[file] = size
                report(sum(have.values()), total)

            for file in (file for file in files if not file.path.exists()):
                await _fetch(client, file, partial(count, file))
    return files[0].path


async def _list(client: httpx.AsyncClient, hub: str, repository: str, choose: Chooser, folder: Path) -> list[_File]:
    async def describe(name: str) -> _File:
        url = f"{hub}/{repository}/resolve/{commit}/{name}"
        if blob := blobs[name]:
            return _File(url, folder / name, int(blob["size"]), bytes.fromhex(blob["sha256"]).hex(), commit)
        _check(head := await client.head(url, headers={"accept-encoding": "identity"}), name)
        return _File(url, folder / name, int(head.headers["content-length"]), "", commit)

    try:
        response = await client.get(f"{hub}/api/models/{repository}", params={"blobs": "true"})
        _check(response, repository)
        about = response.json()
        commit, blobs = quote(about["sha"], safe=""), {row["rfilename"]: row.get("lfs") for row in about["siblings"]}
        return [await describe(name) for name in choose(list(blobs))]
    except httpx.HTTPError as error:
        raise Failure(f"cannot ask {httpx.URL(hub).host} about {repository}: {_reason(error)}") from None
    except ValueError, LookupError, TypeError, AttributeError:
        raise Failure(f"{httpx.URL(hub).host} gave no list of files for {repository}") from None


def _choose_gguf(wanted: Wanted, names: list[str]) -> list[str]:
    repository = wanted.repository
    if chosen := wanted.among(names):
        return chosen
    if not (models := list(whole_models(names))):
        raise Failure(f"{repository} has no GGUF files; look for a repository whose name ends in -GGUF")
    problem = f"has no {wanted.variant}" if wanted.variant else "has several models"
    raise Failure(f"{repository} {problem}; name one as {repository}/FILE: {', '.join(models[:30])}")


async def _fetch(client: httpx.AsyncClient, file: _File, report: Callable[[int], None]) -> None:
    make_private_folder(file.path.parent)
    with open(file.partial, "a+b") as opened:  # noqa: ASYNC230
        if not try_lock(opened.fileno()):
            raise Failure(f"another zot is downloading {file.path.name}; try again when it has finished")
        sink = _Sink(opened, report)
        await sink.take_stock()
        failures = 0
        while (before := sink.size) < file.size:
            await trio.sleep(PAUSES[failures])
            try:
                await _receive(client, file, sink)
                reason = "the answer ended early"
            except httpx.HTTPError as error:
                reason = _reason(error)
            if (failures := 0 if sink.size > before else failures + 1) == len(PAUSES):
                raise Failure(f"the download of {file.path.name} broke off: {reason}; run this again to resume it")
        await trio.to_thread.run_sync(os.fsync, opened.fileno())
    if sink.size != file.size or file.sha256 not in ("", sink.digest.hexdigest()):
        file.partial.unlink()
        raise Failure(f"{file.path.name} arrived damaged and was deleted; run this again")
    file.partial.replace(file.path)
    for stale in file.path.parent.glob(f"{file.path.name}.*.part"):
        stale.unlink()


async def _receive(client: httpx.AsyncClient, file: _File, sink: _Sink) -> None:
    headers = {"accept-encoding": "identity", **({"range": f"bytes={sink.size}-"} if sink.size else {})}
    async with client.stream("GET", file.url, headers=headers) as response:
        _check(response, file.path.name)
        start = re.match(r"bytes (\d+)-", response.headers.get("content-range", ""))
        skip = sink.size - (int(start[1]) if start else 0)  # a mirror may send it all again
        block = bytearray()
        try:
            async for chunk in response.aiter_raw():
                block += chunk[max(skip, 0) :]
                skip -= len(chunk)
                if len(block) >= BLOCK:
                    await sink.add(block)
                if sink.size > file.size:
                    break
        finally:
            await sink.add(block)


class _Sink:
    """The partial file, with the checksum of what it holds."""

    def __init__(self, file: BufferedRandom, report: Callable[[int], None]) -> None:
        self._file, self._report = file, report
        self.digest, self.size = hashlib.sha256(), 0

    async def take_stock(self) -> None:
        self._file.seek(0)
        while block := await trio.to_thread.run_sync(self._file.read, BLOCK):
            await trio.to_thread.run_sync(self.digest.update, block)
            self._count(block)

    async def add(self, block: bytearray) -> None:
        """Empties `block`."""

        def write() -> None:
            self._file.write(data)
            self._file.flush()
            self.digest.update(data)

        data, block[:] = bytes(block), b""
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(write)
        self._count(data)

    def _count(self, block: bytes) -> None:
        self.size += len(block)
        self._report(self.size)


def _check(response: httpx.Response, what: str) -> None:
    if response.status_code in (401, 403, 404):
        if response.headers.get("x-error-code") == "GatedRepo":
            raise Failure(f"{what} is gated; accept its terms on Hugging Face, and set HF_TOKEN")
        raise Failure(f"Hugging Face has no {what}; check the name or, if it is private, set HF_TOKEN")
    response.raise_for_status()


def _reason(error: httpx.HTTPError) -> str:
    """Without the address, which may be a signed one."""
    if isinstance(error, httpx.HTTPStatusError):
        return f"HTTP {error.response.status_code}"
    return "no answer" if isinstance(error, httpx.TimeoutException) else str(error) or "the connection failed"


def _size(count: int) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"
