"""List, show, export, import or delete stored sessions. An ID is the start of a session's id."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from actors.messages import Message
from zot.config.options import Options
from zot.dialog import Dialog
from zot.display import ago, headline, one_line, tilde, typed
from zot.frontends import stdio
from zot.frontends.console import Console
from zot.sessions import export, store
from zot.sessions.listing import list_sessions
from zot.sessions.replay import Chronicle


def describe(parser: ArgumentParser) -> None:
    parser.set_defaults(all=False)
    action = parser.add_subparsers(dest="action", metavar="ACTION").add_parser
    listing = action("list", help="this folder's sessions, latest first; the default")
    listing.add_argument("-a", "--all", action="store_true", help="those of every folder")
    action("show", help="print the conversation").add_argument("id", metavar="ID")
    exporting = action("export", help="write a .zotsession file, or an HTML page")
    exporting.add_argument("id", metavar="ID")
    exporting.add_argument("path", metavar="PATH", type=Path, nargs="?", help="default: in ~/Downloads")
    exporting.add_argument("--html", action="store_true", help="implied by a PATH that ends in .html")
    action("import", help="make an exported session one of this folder's").add_argument("path", type=Path)
    deleting = action("delete", help="delete it for good")
    deleting.add_argument("id", metavar="ID")
    deleting.add_argument("-y", "--yes", action="store_true", help="do not ask")


async def run(arguments: Namespace) -> int:
    console, options = Console(), Options()
    home, cwd = options.home, options.cwd
    if arguments.action in ("list", None):
        rows = [
            (s.id[:8], ago(s.modified), *([tilde(s.cwd)] if arguments.all else []), one_line(s.name, 80))
            for s in list_sessions(home, None if arguments.all else cwd)
        ]
        await (console.table(rows) if rows else console.say("There are no sessions here."))
    elif arguments.action == "import":
        imported = export.import_session(arguments.path, home, cwd)
        await console.say(f"Imported. Resume it with: zot --resume={imported.stem[-8:]}")
    else:
        path = store.find(home, cwd, arguments.id.strip().lower())
        if arguments.action == "show":
            await show(console, path)
        elif arguments.action == "export":
            await console.say(str(_export(path, arguments.path, arguments.html)))
        elif arguments.yes or await console.confirm(f"Delete {tilde(path)} for good?"):
            export.delete_session(path)
        else:
            return 1
    return 0


async def show(dialog: Dialog, path: Path) -> None:
    notices: list[str] = []
    messages = store.replay_file(path, notices, Chronicle).messages
    for notice in notices:
        stdio.say(notice)
    await dialog.show("\n\n".join(filter(None, (_as_text(message.as_shown()) for message in messages))))


def _as_text(message: Message) -> str:
    if message.is_prompt:
        return "> " + typed(message).replace("\n", "\n> ")
    if message.role == "assistant":
        return "\n".join(filter(None, (message.text, *(f"[{headline(call)}]" for call in message.calls))))
    return "[compacted]" if "compaction" in message.meta else ""


def _export(source: Path, target: Path | None, html: bool) -> Path:
    if html or (target and target.suffix.lower() == ".html"):
        from zot.sessions.page import export_page

        return export_page(source, target)
    return export.export_session(source, target)
