"""What a person does in the chat, with the real daemon."""

import re
import stat
from pathlib import Path

from PIL import Image

from tests.support.pictures import picture
from tests.support.program import is_dead, pid_in, wait_until
from tests.support.server import Call, Reply, bash, say, use
from tests.telegram.botapi import BAD_GATEWAY, SECRET, STRANGER, TOKEN, bad
from tests.telegram.daemon import WAIT, last_prompt, prompts


def test_one_message_shows_the_progress_and_messages_queue_in_order(bot, api, server, zot):
    server.script = [Reply(["Let me look."], [Call("bash", {"command": WAIT})]), say("It is **done**.")]
    first = api.write("first")
    progress = bot.run().expect("▸ bash echo", progress=True)
    assert "Let me look." in progress.text and progress.params.get("entities") is None
    second = api.write("secnod")
    api.write("/name Chores")
    api.write("third")
    api.write("second", kind="edited_message", message_id=second)
    api.write("first, again", kind="edited_message", message_id=first)
    assert bot.expect("(3 more waiting)", progress=True) is progress
    assert "working; 3 messages waiting" in bot.ask("/status@zot_test_bot", "State:").text
    (zot.work / "go").touch()
    order = [bot.expect(words) for words in ("It is done.", "echo: second", "Chores", "echo: third")]
    assert order == sorted(order, key=lambda message: message.id) and order[0].styled == [("bold", "done")]
    wait_until(lambda: progress.text.startswith("✓ bash") and not progress.buttons)
    api.write("third, again", kind="edited_message", message_id=second + 2)
    bot.ask("last", "echo: last")
    assert prompts(server) == ["first", "second", "third", "last"] and api.count("sendChatAction")


def test_stop_acts_during_a_command_and_spares_only_what_follows_it(bot, api, server, zot):
    server.script = [bash(WAIT), say("after it"), bash(f": again; {WAIT}")]
    api.write("slow")
    bot.run()
    pid = pid_in(zot.work / "pid")
    with api.at_once():
        for text in ("dropped", "/new", "/stop", "later"):
            api.write(text)
    for words in ("Dropped 2 waiting messages.", "Stopped.", "after it"):
        bot.expect(words)
    assert is_dead(pid) and prompts(server) == ["slow", "later"]

    api.write("slow again")
    api.write("kept")
    bot.press(bot.expect("(1 more waiting)\n\n▸ bash : again", progress=True), "Stop")
    bot.expect("Stopped.")
    bot.expect("echo: kept")
    bot.ask("/stop", "Nothing is running.")


def test_a_long_answer_arrives_whole_and_plain_if_its_markup_is_refused(bot, api, server):
    code = "\n".join(f"    if a < {n} and b > 0: print('🙂 <a> & _x_')" for n in range(130))
    words = " ".join(f"wörd{n}👩‍👩‍👧" for n in range(400))
    server.script = [say(f"See <a> tags.\n\n```python\n{code}\n```\n\n{words}\n\nTHE END")]
    bot.run().ask("go", "THE END")
    answer = [message for message in api.chat() if not message.text.startswith("Working")]
    assert len(answer) > 2 and answer[0].text.startswith("See <a> tags.")
    assert "\n".join(text for message in answer for kind, text in message.styled if kind == "pre") == code
    assert " ".join(message.text for message in answer).split()[-402:-2] == words.split()

    huge = "```\n" + "".join(f"line {n} of a long listing\n" for n in range(5_000)) + f"```\n{TOKEN}"
    server.script = [Reply([f"First: {'a long story ' * 20}"], bash("true").calls), say(huge)]
    assert bot.ask("go", "First: a long story").params["disable_notification"]
    assert bot.expect("only the start").file == ("document", "whole.md", huge.replace(SECRET, "[hidden]").encode())
    assert bot.expect("line 0 of") and not bot.find("line 300 of")

    api.fault = lambda method, params: bad("can't parse entities") if "entities" in params else None
    server.script = [say("Read **the** [manual](https://example.com/m).")]
    assert bot.ask("go", "https://example.com/m").text == "Read the manual.\nhttps://example.com/m"


def test_photos_and_files_reach_the_model(bot, api, server, zot):
    def photo(width):
        sizes = [api.attach(picture((n, n)), width=n, height=n) for n in (2, width)]
        return {"photo": sizes, "media_group_id": "album"}

    def saved():
        return [Path(path) for path in re.findall(r"saved as (.*)\]", last_prompt(server.last))]

    api.faults["download"] = [BAD_GATEWAY]
    api.write(caption="compare", **photo(20))
    api.write(**photo(30))
    api.write(document=api.attach(picture(), file_name="scan.dat"), media_group_id="album")
    bot.run().expect("echo: compare")
    blocks = server.last.json["messages"][-1]["content"]
    assert len(server.requests) == 1 and [block["type"] for block in blocks].count("image") == 3
    assert [Image.open(path).width for path in saved()] == [20, 30, 64]

    api.write(document=api.attach(b"a,b\n", file_name="../../" + "é" * 200 + " x.csv"), caption="/help me sum it")
    bot.expect("echo: /help me sum it")
    [path] = saved()
    assert path.parent == zot.home / "telegram/files" and path.suffix == ".csv" and path.read_bytes() == b"a,b\n"
    assert [stat.S_IMODE(part.stat().st_mode) for part in (path, path.parent)] == [0o600, 0o700]

    (local := zot.work / "on-the-server.oga").write_bytes(b"OggS")
    api.write(voice=api.attach(str(local), duration=1))
    bot.expect("voice.ogg")
    assert saved()[0].read_bytes() == b"OggS"
    api.write(document=api.attach(picture()[:40], file_name="broken.png"))
    bot.expect("a file of 40 bytes")

    large = api.write(document=api.attach(bytes(21_000_000), file_name="large.zip"), caption="unpack")
    assert bot.expect("no file over 20 MB").reply_to == large and not list(path.parent.glob("*large*"))
    api.write(dice={"emoji": "🎲", "value": 3})
    bot.expect("but not this")
    assert len(server.requests) == 4


def test_a_split_paste_is_one_prompt_and_a_reply_has_its_context(bot, api, server):
    api.write("a" * 4096, date=1)
    api.write("tail", date=1)
    earlier = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}, "text": "one\ntwo"}
    link = {"type": "text_link", "offset": 0, "length": 4, "url": "https://example.com/"}
    api.write("this one", reply_to_message=earlier, entities=[link])
    api.write("/clear", forward_origin={"type": "hidden_user", "date": 1, "sender_user_name": "x"})
    api.write("/usr/bin/env is missing")
    bot.run().expect("is missing")
    assert prompts(server) == [
        "a" * 4096 + "\ntail",
        "> one\n> two\n\nthis one\nhttps://example.com/",
        "[Forwarded]\n/clear",
        "/usr/bin/env is missing",
    ]


def test_the_model_sends_images_and_files_but_never_the_token(bot, api, server, zot):
    (zot.work / "plot.png").write_bytes(picture())
    (zot.work / "réport.txt").write_text("figures")
    (zot.work / "empty").touch()
    with (zot.work / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    api.faults["sendPhoto"] = [BAD_GATEWAY, None, bad("PHOTO_INVALID_DIMENSIONS")]
    server.script = [
        use("telegram_send_image", path="plot.png", caption="the plot"),
        use("telegram_send_image", path="plot.png"),
        use("telegram_send_file", path="réport.txt", caption="long " * 300),
        bash(f"rm plot.png; echo {TOKEN}"),
        use("telegram_send_image", path="réport.txt"),
        use("telegram_send_file", path="empty"),
        use("telegram_send_file", path="huge"),
        use("telegram_send_file", path=str(zot.home / "bot.json")),
        say(f"It is {TOKEN}, or [this](https://example.com/{SECRET})."),
    ]
    assert "[hidden]" in bot.run().ask("send them", "It is ").text
    assert [(*message.file, message.text) for message in api.chat() if message.file] == [
        ("photo", "plot.png", picture(), "the plot"),
        ("document", "plot.png", picture(), ""),
        ("document", "réport.txt", b"figures", ""),
    ]
    bot.expect("long long")
    for result, words in zip(server.last.results[-4:], ("not a PNG", "1 byte", "50 MiB", "token"), strict=True):
        assert words in result
    assert not list(zot.home.glob("telegram/outgoing/*"))


def test_approvals_are_buttons_that_only_the_owner_can_press(bot, api, server, zot):
    lines = "".join(f"line {n} of a long file\n" for n in range(300))
    server.script = [bash("touch no"), use("write", path="long", content=lines), bash("touch a"), bash("touch b")]
    question = bot.run("--no-yolo").ask("go", "Allow bash?")
    yes = question.buttons["Yes"]
    assert "touch no" in question.styled[0][1]
    intruder = api.press(yes, user=STRANGER)
    wait_until(lambda: api.toasts.get(intruder) == "This bot is private.")
    bot.press(question, "No")
    assert bot.expect("Denied: bash touch no") is question and not question.buttons

    question = bot.expect("Allow write?")
    [whole] = [message for message in api.chat() if message.file]
    assert b"line 299" in whole.file[2] and whole.id < question.id and "only its start" in question.text
    late = api.press(yes)
    wait_until(lambda: api.toasts.get(late) == "That is no longer open.")
    bot.press(question, "Yes")
    bot.press(bot.expect("Allow bash?"), "Always bash")
    bot.expect("echo: go")
    assert sorted(path.name for path in zot.work.iterdir()) == ["a", "b", "long"]

    server.script = [use("write", path="never", content="")]
    question = bot.ask("more", "Allow write?")
    api.write("/stop")
    assert bot.expect("Not run, as the turn ended") is question


def test_slash_commands(bot, api, server, zot):
    listed = bot.run().ask("/help", "/status").text
    wait_until(lambda: api.menu)
    for name in ("help", "status", "new", "sessions", "compact", "model", "jobs", "cwd", "stop"):
        assert f"/{name}" in listed and name in api.menu
    assert "/skill_extend_zot " in listed
    bot.ask("/stauts", "did you mean /status?")
    bot.ask("/reload_ext", "Reloaded.")

    bot.ask("remember me", "echo: remember me")
    bot.ask("/name", "Title:")
    bot.ask("The first", "is now “The first”")
    bot.ask("/new", "New session in ~/work.")
    bot.ask("fresh", "echo: fresh")
    assert len(server.last.json["messages"]) == 1
    bot.press(bot.ask("/sessions", "Sessions in"), "The first")
    bot.expect("Resumed The first (1 prompt)")
    bot.ask("/study", "echo: Get to know")
    server.script = [say("SUMMARY")]
    bot.ask("/compact", "Compacted to about")

    bot.press(bot.ask("/session fork", "Branch off"), "/study")
    assert bot.expect("To copy and change").styled == [("pre", "/study")]
    picker = bot.ask("/model", "Model")
    bot.press(picker, "More")
    bot.press(picker, "Back")
    bot.ask("never mind", "echo: never mind")
    assert bot.expect("Model\n→ cancelled") is picker and not picker.buttons
    bot.press(bot.ask("/model", "Model"), "Search")
    bot.expect("Which words")
    bot.press(bot.ask("4-5 HAIKU", "Model: "), "haiku-4-5 ")
    bot.expect("The model is anthropic/claude-haiku-4-5")

    server.script = [bash("sleep 600 &")]
    bot.ask("serve", "echo: serve")
    bot.press(bot.ask("/jobs", "Background jobs"), "sleep 600")
    bot.press(wait_until(lambda: next((m for m in api.chat() if "tail" in "".join(m.buttons)), None)), "stop")
    bot.expect("Stopped ")

    (other := zot.work.parent / "other project").mkdir()
    bot.ask("/cwd nowhere", "there is no such folder")
    server.script = [bash("pwd")]
    with api.at_once():
        api.write("/cwd “../other project”")
        api.write("where")
    bot.expect("echo: where")
    assert str(other) in server.last.results[0] and server.last.json["model"] == "claude-haiku-4-5"
    bot.press(bot.ask("/cwd", "Which project?"), "~/work")
    bot.expect("New session in ~/work.")


def test_a_failed_turn_says_why_and_the_next_one_runs(bot, api, server):
    server.script = [Reply(status=401, error="bad key"), say("half", stop="length")]
    bot.run().ask("one", "HTTP 401: bad key")
    bot.ask("two", "cut off")
    bot.expect("half")
    api.updates.append({"update_id": next(api.update_ids), "message": {"chat": None}})
    bot.ask("three", "echo: three")
