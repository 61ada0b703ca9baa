"""Outages, refusals and kills: no DM is lost, and none runs twice."""

import itertools
import json
import random
import sys
from datetime import UTC, datetime

import pytest

from tests.support.damage import ROUNDS, mutated
from tests.support.program import is_dead, pid_in, wait_until
from tests.support.server import Reply, bash, say
from tests.telegram.botapi import BAD_GATEWAY, BOT, DROP, OWNER, STRANGER, TOKEN, Refusal, bad, flood
from tests.telegram.daemon import WAIT, prompts


def test_a_kill_reports_the_dm_that_ran_and_runs_those_that_waited(bot, api, server, zot):
    bot.run().ask("remember", "echo: remember")
    server.script = [bash(WAIT)]
    running = api.write("running")
    api.write("waiting")
    progress = bot.expect("(1 more waiting)\n\n▸ bash", progress=True)
    bot.ask("/status", "State:")
    wait_until(lambda: "2 messages to run, 0 answers" in bot.status)
    pid = pid_in(zot.work / "pid")
    bot.kill()
    api.write("meanwhile")
    assert bot.run().expect("zot went down").reply_to == running
    bot.expect("echo: meanwhile")
    assert prompts(server) == ["remember", "running", "waiting", "meanwhile"] and progress.deleted
    assert b"remember" in server.last.body and len(zot.sessions()) == 1 and wait_until(lambda: is_dead(pid))


def test_a_signal_reports_it_at_once_and_the_project_is_kept(bot, api, server, zot):
    (other := zot.work / "other").mkdir()
    server.script = [bash(WAIT)]
    api.write("/cwd other")
    running = api.write("running")
    bot.run()
    pid = pid_in(other / "pid")
    api.write("waiting")
    bot.end()
    assert is_dead(pid)
    server.script = [bash("pwd")]
    assert bot.run().expect("zot was stopped").reply_to == running
    bot.expect("echo: waiting")
    assert str(other) in server.last.results[-1] and not bot.find("went down")
    bot.end()
    assert "Project: ~/tmp" in bot.run("--cwd", "../tmp").ask("/status", "State:").text


def test_an_answer_waits_out_an_outage_and_a_kill(bot, api, server):
    api.fault = lambda method, params: None if method == "getUpdates" else DROP
    api.faults["getUpdates"] = [DROP, BAD_GATEWAY, Refusal(500, f"Internal error in /bot{TOKEN}/getUpdates")]
    api.write("one")
    api.write("two")
    bot.run()
    wait_until(lambda: "0 messages to run, 2 answers to deliver" in bot.status)
    assert "sending     failing: cannot reach 127.0.0.1" in bot.status
    bot.kill()
    api.fault = lambda method, params: None
    api.faults["sendMessage"] = [flood(), Refusal(403, "Forbidden: bot was blocked by the user")]
    bot.run().expect("echo: two")
    assert [message.text for message in api.chat()] == ["echo: one", "echo: two"] and len(server.requests) == 2
    assert all(words in bot.log for words in ("/bot7000000001:[hidden]", "receiving works again", "has blocked"))


def test_a_message_that_is_refused_for_good_does_not_hold_up_the_rest(bot, api):
    api.fault = lambda method, params: bad("TEXT_INVALID") if params.get("text") == "echo: odd" else None
    bot.run().ask("odd", "Telegram refused a message: Bad Request: TEXT_INVALID")
    bot.ask("even", "echo: even")


def test_damaged_updates_hold_up_nothing(bot, api):
    api.pace, dice = 0, random.Random(1)
    (bot.home / "config.toml").write_text("[telegram]\npace = 0.0001\n")
    sender, file = {"id": OWNER, "is_bot": False}, api.attach(b"text", width=1, height=1, file_name="a.txt")
    head = {"date": 1, "chat": {"type": "private"}, "from": sender}
    bodies = [
        {"text": "/status@zot_test_bot now", "forward_origin": {}},
        {"text": "a", "entities": [{"type": "text_link", "url": "b"}], "reply_to_message": {"text": "c"}},
        {"caption": "a", "photo": [file, file], "media_group_id": "album"},
        {"document": file | {"mime_type": "text/plain"}, "quote": {"text": "a"}},
        {"sticker": {"emoji": "a"}, "location": {"latitude": 1, "longitude": 2}},
    ]
    api.fault = lambda method, params: (
        bad("invalid") if method == "getFile" and params["file_id"] not in api.files else None
    )
    bot.run()
    for number in range(1, 50 * ROUNDS):
        message = {"message_id": 10**9 + number, **head, **dice.choice(bodies)}
        query = {"id": "1", "from": sender, "data": "a:b"}
        update = dice.choice([{"message": message}] * 4 + [{"edited_message": message}, {"callback_query": query}])
        [(kind, value)] = update.items()
        with api.at_once():
            api.updates.append({"update_id": next(api.update_ids), kind: mutated(value, dice)})
    api.write("the end")
    wait_until(lambda: bot.find("echo: the end"), 60 * ROUNDS)


def test_a_conflict_is_named_with_its_cure(bot, api):
    api.webhook = True
    bot.run().expect("a webhook takes this bot's messages; `zot tg setup` removes it")
    wait_until(lambda: api.count("getUpdates") > 3)
    api.webhook = False
    bot.ask("heard", "echo: heard")
    wait_until(lambda: api.end_poll() or bot.find("another program is polling"))
    bot.ask("still", "echo: still")
    assert not bot.find("webhook") and not bot.find("another program")


def test_a_revoked_token_loses_nothing_once_its_owner_pairs_again(bot, api, server, zot):
    server.script = [bash(WAIT), say("finished")]
    api.write("slow")
    bot.run()
    pid_in(zot.work / "pid")
    api.token = f"{BOT}:AAF_the-second-secret"
    api.end_poll()
    (zot.work / "go").touch()
    wait_until(lambda: "was revoked" in bot.log and "done: end" in bot.log)
    api.pace = 0  # a refusal goes outside the queue
    api.write("meanwhile")
    code = bot.command("setup", stdin=api.token).split("/start ")[1].split()[0]
    bot.expect("Your message is kept")
    assert prompts(server) == ["slow"] and not bot.find("finished")
    api.write(f"/start {code}")
    bot.expect("finished")
    bot.expect("echo: meanwhile")
    assert "second-secret" not in bot.log

    code = bot.command("setup", stdin=api.token).split("/start ")[1].split()[0]
    api.write("for the old owner")
    api.write(f"/start {code}", user=STRANGER)
    api.write("for the new owner", user=STRANGER)
    wait_until(lambda: any("echo: for the new" in message.text for message in api.chat(STRANGER)))
    assert "for the old owner" not in prompts(server)


def test_the_go_programs_offset_holds_and_lower_numbers_are_heard(bot, api, server, zot):
    api.write("answered by the Go program")
    account = json.loads((zot.home / "bot.json").read_text()) | {"last_update_id": api.updates[0]["update_id"]}
    (zot.home / "bot.json").write_text(json.dumps(account))
    bot.run().ask("new", "echo: new")
    api.faults["getUpdates"] = [BAD_GATEWAY]
    wait_until(lambda: api.end_poll() or not api.faults["getUpdates"])
    wait_until(lambda: "offset" not in [params for method, params in api.calls if method == "getUpdates"][-1])
    api.update_ids = itertools.count(5)
    bot.ask("a week later", "echo: a week later")
    assert prompts(server) == ["new", "a week later"]


def test_the_daily_cap_stops_a_turn_and_outlasts_a_restart(bot, api, server, zot):
    hour = datetime.now(UTC).hour
    zot.env["TZ"] = f"XXX{hour - 12:+}"  # about noon
    server.script = [Reply(calls=bash(command).calls, input_tokens=100_000) for command in ("true", ":")]
    bot.run("--daily-cost", "0.75").ask("spend", "today's $1.00 has reached the daily cap of $0.75")
    bot.end()
    with (zot.home / "config.toml").open("a") as settings:
        settings.write("daily_cost = 1\n")
    bot.run()
    for text in ("more", "/btw why", "/compact"):
        bot.ask(text, "daily cap of $1.00")
    assert len(server.requests) == 2 and "Today: $1.00 of $1.00" in bot.ask("/status", "State:").text
    bot.end()

    zot.env["TZ"] = f"XXX{hour + 2 if hour < 12 else hour - 25:+}"  # yesterday, or tomorrow
    bot.run().ask("another day", "echo: another day")
    bot.end()
    bot.run("--model", "unlisted").ask("unpriced", "the price of unlisted is not known")


def test_it_compacts_by_itself(bot, api, server):
    server.script = [say("a"), say("b"), say("c", input_tokens=190_000), say("THE SUMMARY")]
    for text in ("one", "two", "three"):
        api.write(text)
    bot.run().ask("four", "echo: four")
    assert b"THE SUMMARY" in server.last.body


@pytest.mark.skipif(sys.platform != "linux", reason="prlimit")
def test_a_full_disk_pauses_it_and_loses_nothing(bot, api, server):
    import resource

    bot.may_pause = True
    bot.run().ask("before", "echo: before")
    wait_until(lambda: "0 answers" in bot.status)
    api.faults["sendMessage"] = [BAD_GATEWAY]
    limit = resource.prlimit(bot.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    bot.ask("during", "zot has paused")
    assert len(server.requests) == 1
    resource.prlimit(bot.child.pid, resource.RLIMIT_FSIZE, limit)
    bot.expect("echo: during")
    assert prompts(server) == ["before", "during"] and len(server.requests) == 2
