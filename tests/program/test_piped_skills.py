def test_a_skill_takes_piped_text_or_no_words(zot, server):
    (folder := zot.home / "skills/x").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: d\n---\nDo $ARGUMENTS now")
    zot.ok("-p", "--with-skills", "/skill:x")
    assert b"Do  now" in server.last.body
    zot.ok("-p", "--with-skills", "/skill:x", stdin=b"this\n")
    assert b"Do this now" in server.last.body
    zot.ok("-p", "--with-skills", "explain", stdin=b"/skill:x is what the log says\n")
    assert (
        b"/skill:x is what the log says" in server.last.body and b" now" not in server.last.body.split(b"messages")[1]
    )
