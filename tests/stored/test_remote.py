"""What `zot web` and the Telegram daemon keep. tests/page/test_access.py opens what the browser keeps."""

import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from tests.support.web import Web
from tests.telegram.conftest import api as api
from tests.telegram.conftest import bot as bot
from zot.frontends.web.accounts import Accounts, Person

HERE = Path(__file__).parent
PASS = "yOx65-67-lt73uLfDeRGrGACZMZGlCQagovKm1gqBp0"


def moved(sample, zot):
    return sample.read_text().replace("/srv/demo", str(zot.work)).replace("/srv/home", str(zot.home))


def test_the_servers_secret_accounts_and_habits(zot, monkeypatch):
    shutil.copytree(HERE / "web", zot.home / "web")
    (zot.home / "web/habits.json").write_text(moved(HERE / "web/habits.json", zot))
    web = Web(zot)
    assert web.token == "made-up_secret_0123456789abcdefghijklmnopqr" and web.log_in("guest").is_success
    state = web.follow(chat="work/standup").snapshot["state"]
    assert state["model"]["id"] == "claude-haiku-4-5" and {"ask", "no tools"} < set(state["tags"])
    assert "jail" in str(state["tags"])

    shutil.copy(HERE / "web/users.json", zot.home / "web")
    for now, holder in ((1_801_501_112, Person("guest", "f4b848791b524e34", owner=False)), (1_801_501_113, None)):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        assert Accounts(zot.home).holder_of(PASS) == holder


def test_the_bots_account_ledger_and_files(bot, api, zot):
    shutil.copy(HERE / "telegram/bot.json", zot.home)
    shutil.copytree(HERE / "telegram/outgoing", zot.home / "telegram/outgoing")
    with closing(sqlite3.connect(zot.home / "telegram/ledger.sqlite")) as ledger:
        ledger.executescript(moved(HERE / "telegram/ledger.sql", zot))
    api.files["file11"] = b"a,b\n"
    api.update_ids = iter(range(900_000_006, 10**9))
    api.write("fetched before", message_id=12)
    api.write("/status", message_id=20)
    assert bot.run().expect("the report").file == ("document", "report.txt", b"figures\n")
    assert bot.expect("It is sent.").styled == [("bold", "sent")] and bot.expect("zot went down").reply_to == 9
    for words in ("echo: waiting", "echo: sum it", "Tools: wait for your yes"):
        bot.expect(words)
    deleted = [params["message_id"] for method, params in api.calls if method == "deleteMessage"]
    assert deleted[:2] == [6, 7] and not bot.find("fetched before")
