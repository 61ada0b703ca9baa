"""The choices that make one run. The command line's flags and the SDK's keywords both end up here."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, get_args

from attrs import field

from actors.commands import Level
from actors.failures import Failure
from actors.values import frozen
from zot.config.home import find_home

StrPath = str | os.PathLike[str]

_LEVELS: dict[str, Level] = {
    **{level: level for level in get_args(Level)},
    **dict.fromkeys(("none", "no", "false", "disabled"), "off"),
    "min": "minimum",
    "minimal": "minimum",
    "med": "medium",
    "hi": "high",
    "maximum": "xhigh",
}


def parse_level(word: str) -> Level:
    try:
        return _LEVELS[word.strip().lower()]
    except KeyError:
        raise Failure(f"unknown reasoning level {word!r}; use one of: {', '.join(get_args(Level)[1:])}") from None


def _here() -> str:
    """The current folder under the name by which the shell reached it, as that name picks the sessions' folder."""
    try:
        real, logical = os.getcwd(), os.environ.get("PWD", "")
    except FileNotFoundError:
        raise Failure("the current folder has been deleted") from None
    return logical if os.path.isabs(logical) and os.path.realpath(logical) == real else real


def _folder(path: StrPath | None) -> Path:
    given = os.path.expanduser(path or "")
    folder = Path(os.path.normpath(given if os.path.isabs(given) else os.path.join(_here(), given)))
    if not folder.is_dir():
        raise Failure(f"cannot work in {folder}: there is no such folder")
    return folder


def _path(path: StrPath) -> Path:
    return Path(path).expanduser().absolute()


def _words(words: str | Sequence[str]) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else tuple(words)


def _names(names: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if isinstance(names, str):
        return tuple(names.replace(",", " ").split())
    return None if names is None else tuple(names)


class Packaged(Protocol):
    """The agent of a `zot run`, as far as the rest of zot must know it."""

    @property
    def name(self) -> str: ...

    @property
    def command(self) -> str:
        """The words that start it again."""

    @property
    def skills(self) -> Path: ...

    def may_read(self, path: Path) -> bool: ...


@frozen(kw_only=True, eq=False)
class Options:
    cwd: Path = field(default=None, converter=_folder)
    home: Path = field(factory=find_home, converter=_path)

    interactive: bool = False  # a person is at the front end
    trust: bool = False  # the project's `.zot` folder, for this run
    # What this run remembers; `evolve` shares each. By project: whether it was allowed, and its files at the time;
    # and the safeguards that it then had. By extension or MCP server: when it was started, in ns.
    verdicts: dict[Path, tuple[bool, Mapping[str, Sequence[str]]]] = field(factory=dict, repr=False)
    safeguards: dict[Path, list[str]] = field(factory=dict, repr=False)
    starts: dict[Path, int] = field(factory=dict, repr=False)
    agent: str = ""  # a table of the settings
    zotfile: Packaged | None = field(default=None, repr=False)
    template: str = ""  # the one that a one-shot's `@name` has named
    stream: bool | None = None  # whether a one-shot prints text as it comes

    provider: str = ""
    model: str = ""
    model_table: str = ""  # the `[models.NAME]` that stands for `model`
    api_key: str = field(default="", repr=False)
    base_url: str = ""
    first_choice: list[Any] = field(factory=list, eq=False, repr=False)  # this run's first model; `evolve` shares it
    reasoning: str | None = None
    context_window: int | None = None
    default_window: int | None = None  # for a model whose window nobody knows
    stall_timeout: float | None = None

    system_prompt: str | None = None
    append_system_prompt: tuple[str, ...] = field(default=(), converter=_words)
    context_files: bool = True
    tools: tuple[str, ...] | None = field(default=None, converter=_names)  # built-in ones; None for the usual set
    bare: bool = False  # the model and nothing else: no feature joins, and it hears nothing of this machine
    shell: tuple[str, ...] = field(default=(), converter=_words)  # the words before a command; none for bash
    shell_timeout: int | None = None  # seconds
    confirm: bool = False
    jail: bool | None = None  # here and below, None leaves it to the settings
    jail_network: bool | None = None
    checkpoints: bool | None = None

    extensions: bool = True  # the installed ones
    extension_paths: tuple[str, ...] = field(default=(), converter=_words)
    skills: bool = True
    user_skills: bool | None = None
    mcp: bool = True
    mcp_servers: Mapping[str, Mapping[str, object]] = field(factory=dict, repr=False)  # more, in mcp.json's form

    save: bool = True
    shelf: Path | None = None  # holds the `sessions` folder, if the home does not
    session: StrPath | None = None  # a file to continue, or to create
    resume: str | bool = False  # the start of an id, or True for the folder's latest session
    overrule: bool = False  # this agent and model were chosen for it, so they beat those that a server has noted

    max_steps: int | None = None
    max_cost: float | None = None
    max_time: float | None = None

    @property
    def store(self) -> Path:
        return self.shelf or self.home

    def __attrs_post_init__(self) -> None:
        for name in ("max_steps", "max_cost", "max_time", "context_window", "stall_timeout"):
            if (limit := getattr(self, name)) is not None and not limit > 0:
                raise Failure(f"{name.replace('_', ' ')} must be more than 0")
