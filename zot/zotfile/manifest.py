"""`manifest.json`: who an agent is, what it needs, and the most that it may do."""

import re

from actors.failures import Failure
from actors.values import frozen
from zot.fields import get
from zot.jsonfile import parse_object
from zot.zotfile.tree import has_controls

FILE = "manifest.json"
FORMAT = 1
MODES = ("none", "ask", "allowlist")
ABILITIES = ("tools", "reasoning", "vision")
MAX_NAME, MAX_ITEMS, MAX_ITEM, MAX_PRE = 64, 100, 300, 2_000  # so that a person can read all that they consent to
_NAME = r"[a-z0-9]([a-z0-9._-]*[a-z0-9])?"


@frozen(kw_only=True)
class Permissions:
    read: tuple[str, ...] = ()  # as written
    write: tuple[str, ...] = ()
    shell: str = "none"
    programs: tuple[str, ...] = ()  # of the allowlist
    network: bool = False
    variables: tuple[str, ...] = ()


@frozen(kw_only=True)
class Needs:
    """What the model must be."""

    abilities: tuple[str, ...] = ()
    window: int = 0
    preferred: tuple[str, ...] = ()


@frozen(kw_only=True)
class Manifest:
    name: str
    version: str
    description: str
    min_zot: str
    systems: tuple[str, ...]
    programs: tuple[str, ...]
    needs: Needs
    permissions: Permissions
    greeting: str
    default_prompt: str
    pre: str
    replaces_prompt: bool


def parse_manifest(data: bytes) -> Manifest:
    try:
        return _manifest(parse_object(data))
    except ValueError as error:
        raise Failure(f"{FILE}: {error}") from None


def check_name(name: str) -> str:
    """Raises `ValueError`. A name becomes that of a folder."""
    if not re.fullmatch(_NAME, name) or len(name) > MAX_NAME:
        raise ValueError(
            f"the name must be 1 to {MAX_NAME} of a-z, 0-9, '.', '_' and '-', and start and end with a letter or digit"
        )
    return name


def version_of(text: str) -> tuple[int, ...]:
    if not (found := re.fullmatch(r"v?(\d{1,9})(?:\.(\d{1,9}))?(?:\.(\d{1,9}))?([-+.a-z][\w.+-]*)?", text, re.ASCII)):
        raise ValueError("runtime.min_zot must be a version, such as 0.5.0")
    return tuple(int(part or 0) for part in found.groups()[:3])


def _manifest(root: object) -> Manifest:
    if _at(root, "zotfile", 0) != FORMAT:
        raise ValueError(f'this zot reads format {FORMAT} only, which is marked "zotfile": {FORMAT}')
    _at(root, "license", "")
    version_of((min_zot := _at(root, "runtime.min_zot", "").strip()) or "0")
    if len(pre := _at(root, "entry.pre", "").strip()) > MAX_PRE:
        raise ValueError(f"entry.pre may have {MAX_PRE:,} characters at most")
    return Manifest(
        name=check_name(_at(root, "name", "").strip()),
        version=_at(root, "version", "").strip(),
        description=_at(root, "description", "").strip(),
        min_zot=min_zot,
        systems=tuple(name.lower() for name in _words(root, "requirements.os")),
        programs=_programs(root, "requirements.bin"),
        needs=_needs(root),
        permissions=_permissions(root),
        greeting=_at(root, "entry.greeting", "").strip(),
        default_prompt=_at(root, "entry.default_prompt", "").strip(),
        pre=pre,
        replaces_prompt=_at(root, "replace_system_prompt", False),
    )


def _needs(root: object) -> Needs:
    abilities = tuple(name.lower() for name in _words(root, "model.requires"))
    if unknown := [name for name in abilities if name not in ABILITIES]:
        raise ValueError(f"model.requires names {unknown[0]!r}; zot knows {', '.join(ABILITIES)}")
    if _at(root, "model.min_tier", "").strip():
        raise ValueError("zot cannot judge model.min_tier; use model.requires and model.min_context")
    return Needs(
        abilities=abilities, window=_at(root, "model.min_context", 0), preferred=_words(root, "model.preferred")
    )


def _permissions(root: object) -> Permissions:
    mode = _at(root, "permissions.bash.mode", "").strip().lower() or "none"
    programs = _programs(root, "permissions.bash.allow")
    if mode not in MODES:
        raise ValueError(f"permissions.bash.mode must be one of: {', '.join(MODES)}")
    if mode == "allowlist" and not programs:
        raise ValueError("permissions.bash.allow must name the programs of the allowlist")
    if (hosts := _words(root, "permissions.net.allow")) not in ((), ("*",)):
        raise ValueError('zot cannot hold a shell to a list of hosts, so permissions.net.allow must be [] or ["*"]')
    variables = _words(root, "permissions.env.read")
    if odd := [name for name in variables if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)]:
        raise ValueError(f"permissions.env.read takes whole names of variables, not {odd[0]!r}")
    return Permissions(
        read=_scopes(root, "permissions.fs.read"),
        write=_scopes(root, "permissions.fs.write"),
        shell=mode,
        programs=programs if mode == "allowlist" else (),
        network=bool(hosts) and mode != "none",
        variables=variables if mode != "none" else (),
    )


def _scopes(root: object, key: str) -> tuple[str, ...]:
    for scope in (scopes := _words(root, key)):
        if re.search(r"\$\{|\*", re.sub(r"^\$\{(workspace|agent_data)\}(?=/|$)", "", scope)):
            raise ValueError(
                f"{key} has {scope!r}; give a path without *, which may start with ${{workspace}} or ${{agent_data}}"
            )
    return scopes


def _programs(root: object, key: str) -> tuple[str, ...]:
    """A path stands for its last part: the program is always the one on PATH."""
    names = tuple(re.split(r"[/\\]", word)[-1] for word in _words(root, key))
    if odd := [name for name in names if not re.fullmatch(r"[^\s*]+", name)]:
        raise ValueError(f"{key} takes names of programs, with no arguments or patterns, not {odd[0]!r}")
    return names


def _words(root: object, key: str) -> tuple[str, ...]:
    items = _at(root, key, list[object]())
    words = [item.strip() for item in items if isinstance(item, str) and not has_controls(item.strip())]
    if len(words) < len(items):
        raise ValueError(f"{key} must be a list of strings, without control characters")
    if len(words) > MAX_ITEMS or any(len(word) > MAX_ITEM for word in words):
        raise ValueError(f"{key} may have {MAX_ITEMS} items of {MAX_ITEM} characters at most")
    return tuple(dict.fromkeys(filter(None, words)))


def _at[T](root: object, key: str, default: T) -> T:
    """The value at a dotted `key`, which must have the type of `default`."""
    above, _, name = key.rpartition(".")
    table = _at(root, above, dict[str, object]()) if above else root
    try:
        value = get(table, name, default)
        if type(value) is not type(default):  # to Python, true is an integer
            raise ValueError(f"{name} must be an integer")
    except ValueError as error:
        raise ValueError(f"{above}.{error}".lstrip(".")) from None
    return value
