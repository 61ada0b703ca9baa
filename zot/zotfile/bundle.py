"""Opens an agent from a folder, a `.zot` file or GitHub."""

import os
import re
import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from actors.failures import Failure
from actors.values import frozen
from zot.text import decode, is_binary, is_legible
from zot.zotfile.archive import unpack
from zot.zotfile.canonical import digest_of
from zot.zotfile.manifest import FILE, Manifest, parse_manifest
from zot.zotfile.slots import free_slot
from zot.zotfile.tree import SUFFIX, Tree, scan

PERSONA = "AGENT.md"
MAX_TEXT = 512 * 1024  # of the manifest, and of the persona
REF_HELP = "a folder, a .zot file, or https://github.com/OWNER/REPOSITORY[/tree/REF][/FOLDER]"
PIN_HELP = "refuse the agent unless this is its digest"


@frozen
class Bundle:
    """The tree is a private copy, so what runs is what the digest was taken of."""

    source: str  # a real path, or an address
    tree: Tree
    digest: str
    manifest: Manifest
    persona: str


@asynccontextmanager
async def open_bundle(ref: str, pin: str | None = None, within: Path | None = None) -> AsyncIterator[Bundle]:
    """The copy is made `within` that folder, or else the system's temporary one, and goes when this ends."""
    if pin is not None and not re.fullmatch(r"(sha256:)?[0-9a-f]{64}", pin := pin.strip().lower()):
        raise Failure("--digest takes sha256: and 64 hex digits, as `zot verify` prints them")
    with free_slot(within) if within else TemporaryDirectory(prefix="zot-", ignore_cleanup_errors=True) as scratch:
        (root := Path(scratch).resolve() / "files").mkdir()
        with blaming(ref):
            source, tree = await _bring(ref, root)
            digest = digest_of(tree)
            if pin and not digest.endswith(pin):
                raise Failure(f"its digest is {digest}, not the one that --digest gives")
            # zot's Go program packs agents that have no persona.
            bundle = Bundle(source, tree, digest, *read_agent(tree, needs_persona=not os.path.isfile(source)))
        yield bundle


@contextmanager
def blaming(ref: str) -> Iterator[None]:
    try:
        yield
    except Failure as error:
        raise Failure(f"{ref}: {error}") from None


def scan_agent(folder: Path) -> Tree:
    if not os.path.lexists(folder / FILE):  # before the walk, which could be that of a whole home folder
        raise _missing(FILE)
    return scan(folder)


def read_agent(tree: Tree, needs_persona: bool = True) -> tuple[Manifest, str]:
    files = {entry.name: entry.size for entry in tree.entries if not entry.is_folder}

    def read(name: str) -> bytes:
        if name not in files:
            raise _missing(name)
        if files[name] > MAX_TEXT:
            raise Failure(f"{name} is larger than {MAX_TEXT >> 10} KiB")
        data = (tree.root / name).read_bytes()
        if is_binary(data) or not is_legible(data):
            raise Failure(f"some characters of {name} are unreadable; save it as UTF-8")
        return data

    manifest = parse_manifest(read(FILE))
    if found := next((name for name in files if re.fullmatch(r"extensions/[^/]+/extension\.json", name)), None):
        raise Failure(f"an agent cannot bring an extension ({found}), as that would run outside its permissions")
    persona = decode(read(PERSONA)) if needs_persona or PERSONA in files else ""
    return manifest, re.sub(r"\r\n?", "\n", persona).strip()


async def _bring(ref: str, root: Path) -> tuple[str, Tree]:
    """Only a ref that says so is downloaded, so that a mistyped path never is."""
    path = Path(os.path.expanduser(ref))
    if re.match(r"(?i)https?://|github:", ref) or (re.match(r"(www\.)?github\.com/", ref) and not path.exists()):
        from zot.zotfile.github import fetch, place_of

        place = place_of(ref)
        return str(place), await fetch(place, root.with_name("download"), root)
    path = (path if path.exists() else Path(f"{path}{SUFFIX}")).resolve()
    if ref and path.is_dir():
        return str(path), _copy(scan_agent(path), root)
    if path.is_file():
        return str(path), unpack(path, root)
    remote = re.fullmatch(r"[\w-]+/[\w./-]+", ref) and not ref.endswith(SUFFIX)
    raise Failure("there is no such folder or .zot file" + f"; if it is on GitHub, say github:{ref}" * bool(remote))


def _copy(tree: Tree, root: Path) -> Tree:
    for entry in tree.entries:
        if entry.is_folder:
            (root / entry.name).mkdir()
        else:
            shutil.copyfile(tree.root / entry.name, root / entry.name)
            (root / entry.name).chmod(entry.mode)
    tree.root = root
    return tree


def _missing(name: str) -> Failure:
    return Failure(f"it has no {name}, which every agent needs at its top; `zot init NAME` writes a starter")
