from pathlib import Path

from playwright.sync_api import expect

from tests.page.browser import PHONE
from tests.support.manual import example
from tests.support.server import said

STORED = Path(__file__).parents[1] / "stored/web"


def sign_in(window, name, password):
    window.page.get_by_label("Name", exact=True).fill(name)
    window.page.get_by_label("Password").fill(password)
    window.button("Sign in").click()


def test_the_secret_leaves_the_address_and_can_be_typed_in_an_installed_app(web, window, visit):
    expect(window.page).to_have_url(f"{web.origin}/#session_id={window.session_id}")
    devtools = window.page.context.new_cdp_session(window.page)
    objections = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {each["errorId"] for each in objections} <= {"in-incognito"}
    manifest = devtools.send("Page.getAppManifest")
    assert not manifest["errors"] and len(icons := manifest["manifest"]["icons"]) == 3
    assert all(web.http("GET", icon["url"].removeprefix(web.origin)).is_success for icon in icons)

    app = visit(f"{web.origin}/?token=stale", **PHONE)
    expect(app("#sign-in-error")).to_contain_text("out of date")
    for secret, objection in (("wröng", "not this server's secret"), (f" {web.url} ", "")):
        app.page.get_by_label("Secret").fill(secret)
        app.button("Use the secret").click()
        expect(app("#sign-in-error")).to_contain_text(objection)
    app.ready().talk("hello")


def test_what_an_earlier_page_stored_opens_and_the_protocols_example_runs(zot, web, visit, server):
    (zot.home / "web/secret").write_bytes(b"\xef\xbb\xbf" + (STORED / "secret").read_bytes())  # as Notepad saves it
    window = visit(
        web.origin, script=f"Object.assign(localStorage, {(STORED / 'local-storage.json').read_text()})"
    ).ready()
    expect(window.editor).to_have_value("never arrived\n\na draft")
    expect(window("html")).to_have_css("color-scheme", "dark")

    script = example("docs/web-protocol.md", "new WebSocket").replace("8080", str(web.port))
    with window.page.expect_console_message(lambda line: line.text == "done"):
        window.page.evaluate(f"token => {{ {script} }}", (STORED / "secret").read_text().strip())
    assert said(server.last) == ["hello"]


def test_a_guest_sees_only_a_chat_of_their_own(zot, web, window, server):
    window.talk("the owner's plan")
    window.editor.fill("the owner's draft")
    web.add_user("guest")
    window.button("Sign out").click()
    sign_in(window, "guest", "wrong")
    expect(window("#sign-in-error")).to_contain_text("do not match")
    sign_in(window, "guest", "correct horse")
    window.ready()
    expect(window.editor).to_have_value("")
    for hidden in ("#undo", "#changes", "#tools", "#agent", "#reasoning", "#open-folder", "#place"):
        expect(window(hidden)).to_be_hidden()
    window.talk("!touch ran")
    expect(window("nav a > :first-child")).to_have_text(["!touch ran"])
    assert "tools" not in server.last.json and not (zot.work / "ran").exists()
    window("#model").click()
    window.answer("haiku 4-5")
    expect(window("#model")).to_contain_text("haiku")
    zot.command("web", "users", "remove", "guest")
    window.send("or the server notices within 5 s")
    expect(window.button("Sign in")).to_be_visible()
