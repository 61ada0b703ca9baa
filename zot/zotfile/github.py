"""An agent in a folder of a public GitHub repository."""

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

import httpx
import trio

from actors.failures import Failure
from actors.values import frozen
from zot.net import client_for
from zot.zotfile.archive import unpack
from zot.zotfile.tree import MAX_PACKED, Tree

SITE, OVERRIDE = "https://github.com", "ZOT_GITHUB_URL"
PATIENCE = 60  # seconds, for the whole download
_ADDRESS = re.compile(
    r"(?:github:|(?:https?://)?(?:www\.)?github\.com/)(?P<owner>[\w-]+)/(?P<name>[\w.-]+?)(?:\.git)?"
    r"(?:/tree/(?P<ref>[^/?#]+))?(?:/(?P<folder>[^?#]*))?(?:[?#].*)?",
    re.ASCII | re.IGNORECASE,
)


@frozen
class Place:
    site: str
    repository: str
    ref: str
    folder: str

    def __str__(self) -> str:
        return f"{self.site}/{self.repository}/tree/{self.ref}/{self.folder}".rstrip("/")


def place_of(address: str) -> Place:
    found = _ADDRESS.fullmatch(address)
    ref, folder = (unquote(found[part] or "").strip("/") if found else "" for part in ("ref", "folder"))
    if not found or {".", ".."} & {found["name"], *ref.split("/"), *folder.split("/")}:
        raise Failure(
            f"an address must be like {SITE}/OWNER/REPOSITORY[/tree/REF][/FOLDER]; download other files first"
        )
    site = os.environ.get(OVERRIDE, "").rstrip("/") or SITE
    return Place(site, f"{found['owner']}/{found['name']}".lower(), ref or "HEAD", folder)


async def fetch(place: Place, download: Path, root: Path) -> Tree:
    """Unpack the agent's folder into `root`, by way of the file `download`."""
    tops: set[str] = set()

    def rename(name: str) -> str:
        top, _, rest = name.partition("/")
        tops.add(top)
        if len(tops) > 1:
            raise Failure("the download is no repository: it has more than one top folder")
        inside = f"{place.folder}/".lstrip("/")
        return rest.removeprefix(inside) if rest.startswith(inside) else ""

    await _download(f"{place.site}/{place.repository}/archive/{quote(place.ref)}.tar.gz", download)
    return unpack(download, root, rename)


async def _download(url: str, target: Path) -> None:
    plain = {"accept-encoding": "identity"}  # and taken raw, as httpx would inflate a chunk to any size
    try:
        with trio.fail_after(PATIENCE), target.open("wb") as file:
            async with (
                client_for(url) as client,
                client.stream("GET", url, headers=plain, follow_redirects=True) as got,
            ):
                if got.status_code == 404:
                    raise Failure("there is no such public repository, branch or tag")
                if got.status_code != 200:
                    raise Failure(f"the download failed with status {got.status_code}")
                async for chunk in got.aiter_raw():
                    if file.write(chunk) and file.tell() > MAX_PACKED:
                        raise Failure(
                            f"the repository is larger than {MAX_PACKED >> 20} MiB; clone it and run the folder"
                        )
    except trio.TooSlowError:
        raise Failure(f"the download took more than {PATIENCE} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Failure(f"the download failed: {error or type(error).__name__}") from None
