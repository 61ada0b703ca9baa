"""Asks before an agent runs, and remembers the answer and whose the agent's name is."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from actors.failures import Failure
from zot.config.home import save_private
from zot.config.saved import read_object
from zot.display import one_line
from zot.fields import get
from zot.sessions.shelves import agent_shelf
from zot.text import json_line
from zot.zotfile.bundle import Bundle
from zot.zotfile.grant import Grant, folder_of
from zot.zotfile.terms import declared, differences, granted, rows, shown

MAX_VERSION = 40


class Consent:
    """A receipt holds the terms that were shown in each workspace, so it lapses if they would read otherwise."""

    def __init__(self, bundle: Bundle, grant: Grant, home: Path) -> None:
        self._bundle, self._grant, self._manifest = bundle, grant, bundle.manifest
        self._terms = granted(bundle.manifest, grant)
        folder = folder_of(home, bundle.manifest.name)
        self._receipt = folder / "consents" / f"{bundle.digest.removeprefix('sha256:')}.json"
        self._record = folder / "agent.json"
        self._workspaces = _read(self._receipt, "workspaces", dict[str, object]())
        self._sources = _read(self._record, "sources", list[str]())
        self._accepted = _read(self._record, "accepted", dict[str, list[str]]())
        self._unchanged = _read(self._record, "digest", "") == bundle.digest
        self._known = self._unchanged or bundle.source in self._sources or self._ran_under_go()
        self.takes_over = not self._known and any(map(_has_entries, (grant.data, agent_shelf(home, folder.name))))

    @property
    def remembered(self) -> bool:
        return self._workspaces.get(str(self._grant.workspace)) == self._terms and not self.takes_over

    @property
    def takeover(self) -> str:
        before = shown(str(self._sources[-1])) if self._sources else "an unknown source"
        return f"The name {self._manifest.name} has data or sessions here, left by an agent from {before}."

    def screen(self) -> str:
        return "\n".join(self._lines()) + "\n"

    def record(self, by_person: bool) -> None:
        """The agent is about to run, so the name is its source's from now on."""
        bundle, manifest = self._bundle, self._manifest
        sources = list(dict.fromkeys((*(self._sources if self._known else ()), bundle.source)))
        accepted = declared(manifest) if by_person else self._accepted
        if (sources, accepted) != (self._sources, self._accepted) or not self._unchanged:
            save_private(self._record, json_line({"sources": sources, "digest": bundle.digest, "accepted": accepted}))
        if by_person and manifest.permissions.shell != "ask":
            workspaces = self._workspaces | {str(self._grant.workspace): self._terms}
            about = {"digest": bundle.digest, "name": manifest.name, "version": manifest.version}
            save_private(self._receipt, json_line(about | {"workspaces": workspaces}))

    def _ran_under_go(self) -> bool:
        """zot's Go program keeps no sources, only receipts. That of a `.zot` file is named for its packed bytes."""
        if self._record.exists() or not self._receipt.parent.is_dir():
            return False
        if not os.path.isfile(self._bundle.source):
            return self._receipt.exists()
        with open(self._bundle.source, "rb") as file:
            return self._receipt.with_stem(hashlib.file_digest(file, "sha256").hexdigest()).exists()

    def _lines(self) -> Iterator[str]:
        bundle, manifest = self._bundle, self._manifest
        yield manifest.name + f"@{shown(one_line(manifest.version, MAX_VERSION))}" * bool(manifest.version)
        yield from rows({"from": [bundle.source], "digest": [bundle.digest], "in": [str(self._grant.workspace)]})
        if self._accepted and (changes := differences(self._accepted, declared(manifest))):
            yield from ("Its permissions differ from those that you last accepted:", *changes)
        elif self._accepted and not (self._unchanged or self._workspaces):
            yield "Its files have changed since you last accepted it. Its permissions have not."
        yield "It may do this, and no more:"
        yield from rows(self._terms)
        if self.takes_over:
            yield f"{self.takeover} This one, from ANOTHER SOURCE, would get them."


def _read[T](path: Path, key: str, default: T) -> T:
    """A damaged record counts as none, which only ever leads to a question."""
    try:
        return get(read_object(path), key, default)
    except Failure, ValueError:
        return default


def _has_entries(folder: Path) -> bool:
    return folder.is_dir() and bool(os.listdir(folder))
