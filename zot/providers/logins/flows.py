"""Logging in and out, as a talk with the user. `/login`, `zot auth` and the first screen all come here."""

from contextlib import aclosing
from pathlib import Path

from actors.failures import Failure
from zot.dialog import Dialog, Dismissed, Item
from zot.fields import text_at
from zot.http import Connections
from zot.providers.access import LOGIN, NONE_NEEDED, STORED, Access
from zot.providers.directory import Directory
from zot.providers.errors import HttpError
from zot.providers.known import Host
from zot.providers.lists import Inquiry
from zot.providers.logins.vendors import VENDORS, Vendor, updated
from zot.providers.reports import Reports
from zot.providers.vault import Entry, Vault, edit_vault

CLAUDE_PORT = 53692
PLAN_USAGE = "zot's requests count against that plan. See or limit them at https://chatgpt.com/settings/usage"


async def pick_provider(dialog: Dialog, home: Path, directory: Directory, plans: bool = True) -> str:
    items = []
    for host in sorted(directory.hosts(), key=lambda host: "plan" not in host.quirks):
        found, plan = Access(home, host).peek(), "plan" in host.quirks
        if (plans or not plan) and (not host.keyless or directory.is_configured(host.name)):
            has = f"has a credential: {found.source}" if found and found.source != NONE_NEEDED else ""
            items.append(Item(host.name, VENDORS[host.name].label if plan else host.title, has))
    return await dialog.pick("Which provider?", items)


async def log_in(dialog: Dialog, home: Path, directory: Directory, provider: str, by_key: bool = False) -> None:
    host = directory.host(provider)
    if host.name == "local":
        raise Failure("a local model needs no login; use --provider local")
    if await _wants_oauth(dialog, host, by_key):
        login = await _authorize(dialog, home, host)
        async with edit_vault(home) as vault:
            vault.store(host, "oauth", login)
        Reports(home).forget(host)  # another account may have other models
        who = text_at(login, "email")
        await dialog.say(f"Logged in to {host.title}" + (f" as {who}." if who else "."))
        if "plan" in host.quirks:
            await dialog.say(PLAN_USAGE)
    else:
        await _take_key(dialog, home, host)
    if (found := Access(home, host).peek()) and found.source not in (STORED, LOGIN):
        await dialog.say(f"{found.source} is set, and is used instead for as long as it is.")


async def log_out(dialog: Dialog, home: Path, directory: Directory, provider: str = "") -> None:
    if not provider:
        vault = Vault(home)
        having = (host for host in directory.hosts() if vault.key(host) or vault.command(host) or vault.login(host))
        stored = [Item(host.name, host.title) for host in having]
        if not stored:
            raise Failure("there is no stored key or login")
        provider = await dialog.pick("Log out of which provider?", stored)
    host = directory.configured(provider)
    async with edit_vault(home) as vault:
        login, had = vault.login(host), vault.forget(host)
    await dialog.say(f"Logged out of {host.title}." if had else f"Nothing was stored for {host.title}.")
    if login and "plan" in host.quirks:
        from zot.providers.logins.chatgpt import revoke

        if not await revoke(host, login):
            await dialog.say("OpenAI could not be told. To be sure, disconnect zot in ChatGPT's settings.")
    if (found := Access(home, host).peek()) and found.source != NONE_NEEDED:
        await dialog.say(f"{found.source} is still set, so zot can still use it.")


async def show_status(dialog: Dialog, home: Path, directory: Directory, provider: str = "") -> bool:
    """Whether the provider, if one is named, can be used. No part of a secret is shown."""
    rows, found = [("provider", "credential", "address")], None
    for host in map(directory.configured, [provider] if provider else directory.names):
        found, email = Access(home, host).peek(), text_at(Vault(home).login(host), "email")
        wanted = f"none; set {host.key_variables[0]} or log in" if host.key_variables else "none; log in"
        source = f"{found.source} ({email})" if found and email else found.source if found else wanted
        rows.append((host.name, source, "" if host.name == "local" else host.shown_url))
    await dialog.table(rows)
    return bool(found or not provider)


async def _wants_oauth(dialog: Dialog, host: Host, by_key: bool) -> bool:
    if "plan" in host.quirks:
        return True
    if by_key or not (vendor := VENDORS.get(host.name)):
        return False
    if not host.client_id:
        how = f"zot borrows none; if you have one, set client_id under [providers.{host.name}] in config.toml."
        await dialog.say(" ".join(filter(None, (vendor.terms, vendor.why_no_id, how, "An API key works without."))))
        return False
    ways = [Item("login", vendor.label), Item("key", "Use an API key")]
    if await dialog.pick(f"How do you want to use {host.title}?", ways) == "key":
        return False
    if vendor.terms and not await dialog.confirm(f"{vendor.terms} Do you have that approval?"):
        raise Dismissed
    return True


async def _authorize(dialog: Dialog, home: Path, host: Host) -> Entry:
    if "plan" in host.quirks:
        from zot.providers.logins import chatgpt

        return await chatgpt.log_in(dialog, home, host)
    vendor = VENDORS[host.name]
    client = {"client_id": host.client_id}
    asked = client | ({"scope": vendor.scope} if vendor.scope else {})
    if host.name == "anthropic":
        return updated(client, await _in_the_browser(dialog, host, vendor, asked))
    from zot.oauth.device import device_login

    return updated(
        client, await device_login(dialog, vendor.at(host, vendor.start), vendor.at(host, vendor.token), asked)
    )


async def _in_the_browser(dialog: Dialog, host: Host, vendor: Vendor, asked: dict[str, str]) -> Entry:
    from zot.oauth.callback import open_callback
    from zot.oauth.endpoint import post

    async with open_callback(0 if host.auth_url else CLAUDE_PORT, host="localhost") as callback:
        grant = await callback.authorize(dialog, vendor.at(host, vendor.start), {**asked, "code": "true"})
    form = {**grant.form, "client_id": host.client_id, "state": grant.query["state"]}
    return await post(vendor.at(host, vendor.token), form, as_json=vendor.as_json)


async def _take_key(dialog: Dialog, home: Path, host: Host) -> None:
    key = _cleaned(await dialog.ask(f"API key for {host.title} ({host.url.netloc}):", secret=True), host)
    access, outcome = Access(home, host, key), "It works."
    access.require()
    try:
        with dialog.progress("Checking the key"):
            async with aclosing(Connections()) as connections:
                Reports(home).keep(host, await Inquiry(host, access, connections).check_key())
    except Failure as error:
        if isinstance(error, HttpError) and (error.status == 401 or (error.status == 400 and "API key" in str(error))):
            raise Failure(f"{host.title} refused that key, so it was not stored. {error}") from None
        outcome = f"It could not be checked: {error}"  # some hosts have no list, and some keys may not read it
    async with edit_vault(home) as vault:
        vault.store(host, "api_key", key)
    await dialog.say(f"Stored the key for {host.title}. {outcome}")


def _cleaned(typed: str, host: Host) -> str:
    """The key, out of what people paste: with quotes, or as the whole line that sets its variable."""
    words = typed.replace("\ufeff", "").replace("\u200b", "").split()
    words = words[1:] if len(words) == 2 and words[0] in ("export", "Bearer") else words
    if len(words) > 1:
        raise Failure("a key has no spaces in it; copy it again")
    variable, _, rest = (word := "".join(words)).partition("=")
    if not (key := (rest if variable in host.key_variables else word).strip("\"'")):
        raise Failure("no key was given")
    return key
