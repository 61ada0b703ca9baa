"""`scan`'s two searches, done by ripgrep. Abort can kill that too, and it starts in a twentieth of Python's time."""

import os
import re
import subprocess
from pathlib import Path
from typing import Self

from zot.tools.ignore import choices_of, matcher
from zot.tools.launch import Child, Jail, Launch, running
from zot.tools.scan import MAX_WIDTH, RIPGREP_FLAGS, Hit

_GREP = ("--with-filename", "--line-number", "--crlf", "--max-columns=2000", "--max-columns-preview")
_HIT = re.compile(rb"(?:\.[/\\])?([^\0]*)\0(\d+):(.*?)\r?", re.DOTALL)


class Ripgrep:
    """Its own `--glob` would bring ignored files back, so names are matched here. Both raise `ValueError`."""

    def __init__(self, program: str, jail: Jail | None) -> None:
        self._program, self._jail = program, jail

    async def find(self, root: Path, glob: str, limit: int) -> list[str]:
        wanted, names = matcher(glob), list[str]()
        async with running(self._launch(root, ["--files"], subprocess.DEVNULL), self._jail) as child:
            async for batch in _Records(child, b"\0"):
                names = sorted([*names, *filter(wanted, map(os.fsdecode, batch))])[:limit]
            if (status := await child.wait()) not in (0, 1, 2):
                raise ValueError(f"ripgrep ended with status {status}")
        return names

    async def grep(self, root: Path, pattern: str, glob: str, ignore_case: bool, limit: int) -> list[Hit]:
        folder, target = (root, ".") if root.is_dir() else (root.parent, os.path.join(".", root.name))
        flags = [*_GREP, "--auto-hybrid-regex", "-i" if ignore_case else "-s", "-e", pattern, target]
        if (types := _types(glob)) and (hits := await self._hits(folder, types + flags, glob, limit)):
            return hits
        return await self._hits(folder, flags, glob, limit)  # the ending may be a folder's, as in `*.xcodeproj`

    async def _hits(self, folder: Path, flags: list[str], glob: str, limit: int) -> list[Hit]:
        wanted, hits, remarks = matcher(glob), list[Hit](), b""
        async with running(self._launch(folder, flags, subprocess.STDOUT), self._jail) as child:
            async for batch in _Records(child, b"\n"):
                for line in batch:
                    if not (match := _HIT.fullmatch(line)):
                        remarks = (remarks + line + b"\n")[:2_000]
                    elif wanted(name := os.fsdecode(match[1])):
                        hits.append((name, int(match[2]), match[3].decode(errors="replace")[:MAX_WIDTH]))
                if len(hits) >= limit:
                    break
            else:
                status = await child.wait()  # 2 may also say that some file could not be read
                if status not in (0, 1, 2) or (status == 2 and remarks and not hits):
                    what = "bad pattern" if b"regex" in remarks else f"ripgrep ended with status {status}"
                    raise ValueError(f"{what}: {remarks.decode(errors='replace').strip()}")
        return sorted(hits[:limit])

    def _launch(self, folder: Path, flags: list[str], stderr: int) -> Launch:
        return Launch([self._program, *RIPGREP_FLAGS, *flags], folder, os.environ, stderr=stderr, own=True)


def _types(glob: str) -> list[str]:
    """Spare it the files that have the wrong ending."""
    endings = [re.fullmatch(r"(?:[^!].*)?\*(\.\w+)", choice) for choice in choices_of(glob)]
    return [*(f"--type-add=zot:*{ending[1]}" for ending in endings if ending), "--type=zot"] if all(endings) else []


class _Records:
    """A program's output, in a batch for each read. Unlike a generator, it needs no closing."""

    def __init__(self, child: Child, end: bytes) -> None:
        assert child.stdout
        self._stdout, self._end, self._rest = child.stdout, end, b""

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> list[bytes]:
        *whole, self._rest = (self._rest + await anext(self._stdout)).split(self._end)
        return whole
