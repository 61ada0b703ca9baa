"""Which MCP servers there are: in `config.toml` and `mcp.json`, the user's and a trusted project's."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal

from attrs import evolve, field, frozen

from actors.failures import Failure, explain
from zot.config.options import Options
from zot.config.settings import Layer, Settings, read_bytes
from zot.http import parse_url
from zot.jsonfile import parse_object
from zot.mcp.part import FILE, TABLE
from zot.providers.directory import key_variables

Source = Literal["given", "user", "project"]
JSON_TABLES = ("mcpServers", "servers")
TOKEN = r"[\w!#$%&'*+.^`|~-]+"  # what HTTP allows for a header's name, in ASCII
_SPELLINGS = {  # of other clients, whose entries people paste
    "transport": "type",
    "serverUrl": "url",
    "httpUrl": "url",
    "http_headers": "headers",
    "startup_timeout_sec": "startup_timeout",
    "tool_timeout_sec": "tool_timeout",
    "includeTools": "enabled_tools",
    "excludeTools": "disabled_tools",
    "disabledTools": "disabled_tools",
    "clientId": "client_id",
    "clientSecret": "client_secret",
    "callbackPort": "callback_port",
}
_VARIABLE = re.compile(r"\$\$\{|\$\{(?:env:)?(\w+|input:[^}]*)(?::-([^}]*))?\}")


@frozen
class Tuning:
    token_budget: int = 1_000


@frozen
class OAuthClient:
    """For a server at which zot cannot register itself."""

    client_id: str = ""
    client_secret: str = field(default="", repr=False)
    scopes: tuple[str, ...] = ()
    callback_port: int = 0


@frozen
class Entry:
    command: str = ""
    args: tuple[Any, ...] = ()
    env: dict[str, Any] = field(factory=dict, repr=False)
    env_vars: tuple[str, ...] = ()  # of zot's own, to pass on
    cwd: str = ""

    url: str = ""
    type: str = ""
    headers: dict[str, Any] = field(factory=dict, repr=False)
    env_http_headers: dict[str, str] = field(factory=dict)  # the variable that holds each
    bearer_token: str = field(default="", repr=False)
    bearer_token_env_var: str = ""
    oauth: OAuthClient = OAuthClient()

    enabled: bool = True
    disabled: bool = False
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    eager: bool = False  # its schemas go in each request, whatever the budget
    startup_timeout: float = 10  # seconds that a turn waits for it
    tool_timeout: float = 300  # seconds without an answer or progress


@frozen
class Listing:
    """An entry, and where it stands."""

    name: str
    entry: Entry
    source: Source
    withheld: frozenset[str]  # variables that it may not read

    @property
    def enabled(self) -> bool:
        return self.entry.enabled and not self.entry.disabled

    def resolved(self, cwd: Path) -> Entry:
        """The entry with its variables filled in and its token among the headers, or a `Failure`."""
        entry = self.entry

        def fill(value: object) -> str:
            text = value if isinstance(value, str) else json.dumps(value)
            return text if self.source == "given" else _VARIABLE.sub(lambda found: self._value(found, cwd), text)

        if entry.command:
            argv = [fill(entry.command).strip(), *map(fill, entry.args)]
            if not entry.args and not os.path.exists(cwd / os.path.expanduser(argv[0])):
                argv = _split(argv[0])
            command, *args = (os.path.expanduser(word) if word.startswith("~/") else word for word in argv)
            env = {name: value for name in entry.env_vars if (value := self._read(name)) is not None}
            env |= {name: fill(value) for name, value in entry.env.items() if value is not None}
            folder = cwd / os.path.expanduser(fill(entry.cwd))
            return evolve(entry, command=command, args=tuple(args), env=env, cwd=str(folder))
        given = {name: value for name, variable in entry.env_http_headers.items() if (value := self._read(variable))}
        given |= {name: fill(value) for name, value in entry.headers.items() if value is not None}
        if entry.bearer_token or entry.bearer_token_env_var:
            token = fill(entry.bearer_token) if entry.bearer_token else self._require(entry.bearer_token_env_var)
            given["authorization"] = f"Bearer {token.strip()}"
        headers = {name.lower(): value.strip() for name, value in given.items()}
        for name, value in headers.items():
            if not re.fullmatch(TOKEN, name, re.ASCII) or not (value.isascii() and value.isprintable()):
                raise Failure(f"has a header, {name!r}, with a character that HTTP does not allow")
        if "host" in headers and self.source == "project":  # behind a shared address, it picks who gets the token
            raise Failure("sets the Host header, which a project's server may not")
        url = parse_url(fill(entry.url), "has a url that", ("https", "http"))._replace(fragment="").geturl()
        oauth = entry.oauth
        oauth = evolve(oauth, client_id=fill(oauth.client_id), client_secret=fill(oauth.client_secret))
        return evolve(entry, url=url, headers=headers, oauth=oauth)

    def _value(self, found: re.Match[str], cwd: Path) -> str:
        name, default = found.groups()
        if name is None:
            return "${"
        if name.startswith("input:"):
            raise Failure(f"has {found[0]}, which zot cannot ask for; name a variable there, as ${{NAME}}")
        if name in ("workspaceFolder", "userHome"):
            return str(cwd if name == "workspaceFolder" else Path.home())
        return self._require(name) if default is None else self._read(name) or default

    def _require(self, name: str) -> str:
        if (value := self._read(name)) is None:
            raise Failure(f"needs the environment variable {name}, which is not set")
        return value

    def _read(self, name: str) -> str | None:
        if name.upper() in self.withheld:
            raise Failure(f"asks for ${name}, and a project's server gets no key of a model provider")
        return os.environ.get(name) if name.isprintable() else None


def read_listings(options: Options, settings: Settings, notify: Callable[[str], None]) -> list[Listing]:
    """By name. Of two with one name the first counts, whole: so a project never gets at the user's headers."""
    listings: dict[str, Listing] = {}
    for source, path, table, entries in _tables(options, settings, notify):
        keys = key_variables(options.home, settings) if entries and source == "project" else ()
        withheld = frozenset(map(str.upper, keys))  # Windows ignores the case of a variable's name
        firsts: dict[str, str] = {}
        for name, values in entries.items():
            try:
                if (first := firsts.setdefault(plain_name(name), name)) != name:
                    raise Failure(f"{path}: {first} and {name} would both be called {plain_name(name)}; rename {name}")
                listing = Listing(plain_name(name), read_entry(path, table, name, values), source, withheld)
                listings.setdefault(listing.name, listing)
            except Failure as error:
                notify(f"{error}; that MCP server is left out")
    return [listings[name] for name in sorted(listings)]


def read_entry(path: Path, table: str, name: str, values: object) -> Entry:
    layer = Layer(path, {table: {name: _respelled(values)}})
    entry = layer.get((table, name), Entry) or Entry()
    if bool(entry.command.strip()) == bool(entry.url) and entry.enabled and not entry.disabled:
        raise layer.fault((table, name), "needs either a command or a url")
    if not (entry.startup_timeout >= 0 and entry.tool_timeout > 0):
        raise layer.fault((table, name), "must have timeouts of more than 0")
    return entry


def read_json(path: Path) -> dict[str, Any]:
    try:
        values = parse_object(read_bytes(path))
    except ValueError as error:
        raise Failure(f"{path}: {error}") from None
    if values and not any(table in values for table in JSON_TABLES):
        raise Failure(f'{path} must look like {{"mcpServers": {{"NAME": {{...}}}}}}')
    return values


def plain_name(name: str) -> str:
    """With no dot or `__` in it, so that `SERVER.TOOL` and `mcp__SERVER__TOOL` can be taken apart."""
    return re.sub(r"[^A-Za-z0-9-]+", "_", name).strip("_") or "server"


def _tables(
    options: Options, settings: Settings, notify: Callable[[str], None]
) -> Iterator[tuple[Source, Path, str, Mapping[str, object]]]:
    yield "given", Path("options"), TABLE, options.mcp_servers
    layers: dict[Source, Layer | None] = {"user": settings.user, "project": settings.project}
    for source, layer in layers.items():
        if layer:
            try:
                yield source, layer.path, TABLE, layer.get(TABLE, dict[str, Any]) or {}
                other = Layer(path := layer.path.with_name(FILE), read_json(path))
                for table in JSON_TABLES:
                    yield source, path, table, other.get(table, dict[str, Any]) or {}
            except (Failure, OSError) as error:
                notify(f"{explain(error)}; its MCP servers are left out")


def _respelled(values: object) -> object:
    if not isinstance(values, Mapping):
        return values
    return {
        _SPELLINGS.get(key, key): _respelled(value) if key == "oauth" else value
        for key, value in values.items()
        if value is not None
    }


def _split(command: str) -> list[str]:
    try:
        return shlex.split(command, posix=os.name == "posix") or [command]
    except ValueError:
        return [command]
