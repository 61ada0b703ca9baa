"""Finds skills on disk, and reads them. It blocks."""

import fnmatch
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from actors.failures import explain
from zot.config.options import Options
from zot.config.settings import Settings
from zot.skills.frontmatter import Frontmatter
from zot.skills.part import BUILT_IN, Skill
from zot.text import decode, is_binary
from zot.tools.processes import is_exposed

FILE = "skill.md"  # in any case
MAX_BYTES = 512 * 1024
MAX_SKILLS, MAX_FOLDERS = 10_000, 20_000  # in all, and searched under one root
MAX_NAME = 64


def discover(options: Options, settings: Settings, own: bool, packaged: str) -> tuple[list[Skill], list[str]]:
    """The skills, of which the first of a name wins; and a line for each that cannot be used."""
    found: dict[str, Skill] = {}
    complaints: list[str] = []
    excluded = [pattern.lower() for patterns in settings.each("skills.exclude", list[str]) for pattern in patterns]
    roots = list(_roots(options, settings, own, packaged, complaints))
    users = [_real(root) for root, source in roots if source != "project"]
    seen: set[Path] = set()
    for root, source in roots:
        here: dict[str, Path] = {}  # one root may override another, but twins in one are a mistake
        for file, folder in _files(root, complaints):
            if (real := _real(file) if file.is_symlink() else folder / file.name) in seen:
                continue
            seen.add(real)
            try:
                if source == "project" or is_exposed(file):
                    _check_link(real, _real(options.cwd))
                linked_to_user = source == "project" and any(map(folder.is_relative_to, users))
                skill = _read(file, folder, "user" if linked_to_user else source)
                skill.opens_folder = skill.source != "project" or _lies_above(file.parent, options.cwd)
                if (twin := here.setdefault(skill.name, file)) != file:
                    raise ValueError(f"{twin} is named {skill.name} too")
            except (ValueError, OSError) as error:
                complaints.append(f"skipped the skill {file}: {getattr(error, 'strerror', error)}")
            else:
                found.setdefault(skill.name, skill)
    found.setdefault(BUILT_IN.name, BUILT_IN)
    kept = [skill for name, skill in found.items() if not any(fnmatch.fnmatchcase(name, p) for p in excluded)]
    if len(kept) > MAX_SKILLS:
        complaints.append(f"only {MAX_SKILLS:,} of {len(kept):,} skills are loaded; skills.exclude leaves some out")
    return kept[:MAX_SKILLS], complaints


def _roots(
    options: Options, settings: Settings, own: bool, packaged: str, complaints: list[str]
) -> Iterator[tuple[Path, str]]:
    yield from ((Path(path).absolute(), "agent") for path in packaged.split(os.pathsep) if path)
    folders = _up_to_the_repository(options.cwd) if own else []
    for maker in (".zot", ".claude", ".agents") if own else ():
        user = (options.home if maker == ".zot" else Path.home() / maker) / "skills"
        yield from ((root, "project") for folder in folders if (root := folder / maker / "skills") != user)
        yield user, "user"
    for layer in settings.layers if own or not options.zotfile else ():
        for path in layer.get("skills.paths", list[str]) or ():
            if not (root := layer.path.parent / os.path.expanduser(path)).is_dir():
                complaints.append(f"{layer.path}: skills.paths names {root}, which is not a folder")
            yield root, "user" if layer is settings.user else "project"


def _up_to_the_repository(cwd: Path) -> list[Path]:
    """A repository that holds the user's home is one of dotfiles, and no project."""
    chain = [cwd, *(folder for folder in cwd.parents if not Path.home().is_relative_to(folder))]
    return chain[: next((n for n, folder in enumerate(chain) if (folder / ".git").exists()), 0) + 1]


def _lies_above(folder: Path, cwd: Path) -> bool:
    """Whether it is in the repository but outside the working folder, with no link on the way."""
    top = _up_to_the_repository(cwd)[-1]
    return top in folder.parents and cwd not in folder.parents and _real(folder) == _real(top) / folder.relative_to(top)


def _files(root: Path, complaints: list[str]) -> Iterator[tuple[Path, Path]]:
    """Each with its real folder, shallow ones first. All within a skill's folder is its own, even a `SKILL.md`."""
    waiting, entered = deque([(root, _real(root))]), set[Path]()
    while waiting and len(entered) < MAX_FOLDERS:
        folder, real = waiting.popleft()
        if real in entered:
            continue
        entered.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except FileNotFoundError, NotADirectoryError:
            continue
        except OSError as error:
            complaints.append(f"skipped the skills in {explain(error)}")
            continue
        if file := next((entry.name for entry in entries if entry.name.lower() == FILE), None):
            yield folder / file, real
        for entry in entries if not file or folder == root else ():
            if entry.name[0] != "." and entry.name != "node_modules" and os.path.isdir(entry):
                waiting.append((path := folder / entry.name, _real(path) if entry.is_symlink() else real / entry.name))
    if waiting:
        complaints.append(f"stopped looking for skills in {root} after {MAX_FOLDERS:,} folders")


def _read(file: Path, folder: Path, source: str) -> Skill:
    if not file.is_file():
        raise ValueError("it is not a file")
    if file.stat().st_size > MAX_BYTES:
        raise ValueError(f"it is larger than {MAX_BYTES >> 10} KiB")
    if is_binary(data := file.read_bytes()):
        raise ValueError("it is not text")
    head = Frontmatter(decode(data).replace("\r\n", "\n").replace("\r", "\n"))
    name = re.sub(r"[^\w.:-]+", "-", (head.word("name") or file.parent.name).lower()).strip("-")[:MAX_NAME]
    description = " ".join(filter(None, (head.prose("description"), head.prose("when-to-use"))))
    if not name or not (description or head.body):
        raise ValueError("it is empty" if name else "its name has no letters")
    if "\ufffd" in name + description + head.body and b"\xef\xbf\xbd" not in data:
        raise ValueError("some of its characters are unreadable; save it as UTF-8")
    first_line = head.body.partition("\n")[0].strip("# ")
    skill = Skill(name, description or first_line, folder / file.name, source)
    skill.body, skill.hint = head.body, head.prose("argument-hint")
    skill.for_model = not head.flag("disable-model-invocation", False)
    skill.for_user = head.flag("user-invocable", True)
    return skill


def _check_link(real: Path, project: Path) -> None:
    """Or a checkout, or a jailed model, could have any of the user's files sent to the model."""
    if real.name.lower() != FILE and (not real.is_relative_to(project) or real.is_relative_to(project / ".git")):
        raise ValueError(f"it links to {real}, which is neither a skill nor one of the project's files")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
