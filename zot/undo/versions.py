"""What can stand at a path, and the changes from one such thing to another.

A path is relative to the workspace, with `/` between its names. The workspace itself is the empty path.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from attrs import evolve, frozen

DIGEST_LENGTH = 32
HELD = ("file", "link")  # the kinds that have content
LEFT_OUT = {  # the kinds that a checkpoint does not hold, and how to say so
    "ignored": "ignored",
    "large": "too large",
    "special": "not a plain file",
    "unreadable": "unreadable",
    "history": "commits and the like",
    "zot": "zot's own data",
    "outside": "outside the workspace",
    "missed": "a checkpoint failed, so some changes went unrecorded",
}
DOUBTS = {"shared": "another session ran too", "moved": "may be the only copy of a file that checkpoints leave out"}


class Version(NamedTuple):  # not attrs, as a large tree makes many
    kind: str  # `none`, `file`, `link`, `folder`, or one of LEFT_OUT
    mode: int = 0  # for an ignored file, its size
    digest: str = ""  # of the content. For what is left out, anything that changes along with it.

    @property
    def left_out(self) -> bool:
        return self.kind in LEFT_OUT

    @property
    def text(self) -> str:
        return f"{self.kind} {self.mode} {self.digest}"

    @staticmethod
    def parse(text: str) -> Version:
        kind, mode, digest = text.split(" ")
        return Version(kind, int(mode), digest)


NOTHING = Version("none")
Entry = tuple[int, Version]  # with a stamp that stays the same while the version does; 0 if there is no telling


@frozen
class Change:
    path: str
    before: Version
    after: Version
    doubt: str = ""  # one of DOUBTS, if it is not to be taken back unasked


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:DIGEST_LENGTH]


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folders_above(path: str) -> Iterator[str]:
    """The nearest first, and without the workspace itself."""
    while path := parent_of(path):
        yield path


def with_folders(paths: Iterable[str]) -> frozenset[str]:
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = parent_of(path)
    return frozenset(found)


def version_at(tree: Mapping[str, Entry], path: str) -> Version:
    """What lies in a folder that is left out is left out too, which is not the same as absent."""
    if path in tree:
        return tree[path][1]
    above = next((tree[folder][1] for folder in folders_above(path) if folder in tree), NOTHING)
    return above if above.left_out else NOTHING


def by_path(changes: Iterable[Change]) -> dict[str, list[Change]]:
    """Each path's changes in order, joined where nobody else's came between. Paths that came full circle drop out."""
    runs: dict[str, list[Change]] = {}
    moved_in: set[str] = set()  # such content may be moved on
    for change in changes:
        if change.doubt == "moved":
            moved_in.add(change.after.digest)
        elif change.after.digest in moved_in:
            change = evolve(change, doubt="moved")
        run = runs.setdefault(change.path, [])
        if run and _joins(run[-1], change):
            earlier = run.pop()
            change = evolve(change, before=earlier.before, doubt=earlier.doubt or change.doubt)
        if change.before != change.after or change.after.left_out:
            run.append(change)
    return {path: runs[path] for path in sorted(runs) if runs[path]}


def _joins(earlier: Change, later: Change) -> bool:
    """Not if that would hide how to go back from the earlier one, or that a folder was out of sight for a while."""
    out_of_sight = earlier.before.kind == "folder" and earlier.after.left_out
    return earlier.after == later.before and not later.after.left_out and not out_of_sight
