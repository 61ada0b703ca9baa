import os
import re
import subprocess
import tracemalloc

import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st

from actors.failures import ToolError
from zot.tools import matching, plans
from zot.tools.diffs import splice, unified
from zot.tools.lines import align
from zot.tools.matching import find_span


async def edit(bench, *pairs, path="f"):
    return await bench.edit(path=path, edits=[{"oldText": old, "newText": new} for old, new in pairs])


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        (b"a\r\nb\r\nc\nd\r\n", "a\nb", "x\ny", b"x\r\ny\r\nc\nd\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "a\nb\nz", b"a\r\nb\nz\r\n"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "\nb", "", b"a\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"\xef\xbb\xbfone\n", "one", "two", b"\xef\xbb\xbftwo\n"),
        (b"\xef\xbb\xbf\tone\n", "    one", "    two", b"\xef\xbb\xbf\ttwo\n"),
        (b"caf\xe9\nn=1\n", "n=1", "n=2", b"caf\xe9\nn=2\n"),
        ("\ufeffa\r\né\r\n".encode("utf-16-le"), "a\né", "b\n漢", "\ufeffb\r\n漢\r\n".encode("utf-16-le")),
        (b"if a:\n\tb()\n\t\tc\n", "if a:\n    b()", "if a:\n    b()\n        d()", b"if a:\n\tb()\n\t\td()\n\t\tc\n"),
        (b"x\n    b()\n", "\tb()\n", "\tc()\n\t\td()\n", b"x\n    c()\n        d()\n"),
        ("— a  \nb \nc\n— \n".encode(), "b\nc\n", "b\nd\n", "— a  \nb \nd\n— \n".encode()),
        (b"a \nb  \n", "a\nb", "a\nc", b"a \nc  \n"),
        (b"a\x0cb\x85\n", "b", "c", b"a\x0cc\x85\n"),
    ],
)
async def test_only_the_match_changes(bench, before, old, new, after):
    path = bench.put("f", before)
    await edit(bench, (old, new))
    assert path.read_bytes() == after


@pytest.mark.parametrize(
    ("before", "pairs", "complaint"),
    [
        (b"one\ntwo\n", [("one", "1"), ("absent", "2")], "edit 2 of 2: oldText was not found"),
        (b"a\nb\na\n", [("a", "c")], "occurs 2 times (from lines 1, 3)"),
        (b"aaa", [("aa", "b")], "occurs 2 times"),
        (b"\tx\n\tx\n", [("    x", "y")], "occurs 2 times"),
        (b"\tif x:\n\t\ta()\n", [("if x:\n    a()", "if x:\n    a()\nb()")], "nearest lines"),
        (b"\t\ta()\n", [("    a()", "    a()\nb()")], "nearest lines"),
        (b"\ta()\n", [("        a()", "        if b:\n            a()")], "nearest lines"),
        (b"abc", [("ab", "x"), ("bc", "y")], "overlap"),
        (b"abc", [("", "x")], "empty"),
        (b"abc", [("a", "a")], "the same"),
        (b"abc", [], "empty"),
        (b"if a:\n    b\nc\n", [("if a:\n    b\n    c", "x")], "if a:\n    b\nc"),
        (b"caf\xe9 = 1\n", [("caf\ufffd = 1", "caf\ufffd = 2")], "not UTF-8"),
        (b"caf\xe9\nn = 1\n", [("n = 1", "né = 1")], "only ASCII can be added"),
        (b"\xff\xfea", [("a", "b")], "starts as UTF-16, but is damaged"),
        (b"".join(b'{"k%d":%d},' % (n, n) for n in range(9_000)), [('"k7000": 7001', "")], '{"k7000":7000}'),
        (
            b"import os\n" * 50 + b"def area(w):\n    return w * SCALE\n",
            [("def area(w):\n    return w\n", "")],
            "SCALE",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
async def test_a_failed_edit_changes_nothing_and_says_why(bench, before, pairs, complaint):
    path = bench.put("f", before)
    with pytest.raises(ToolError, match=re.escape(complaint)):
        await edit(bench, *pairs)
    assert path.read_bytes() == before and os.listdir(bench.folder) == ["f"]


async def test_edits_apply_to_the_original_and_the_diff_is_the_true_one(bench):
    path = bench.put("f", "".join(f"\tline {n}.\n" for n in range(1, 31)))
    result = await edit(bench, ("    line 20.", "    line 2."), ("line 2.\n", "two\n\tmore\n"))
    assert path.read_text().count("line 2.") == 1
    assert [line for line in result.file.diff.split("\n") if line[0] != " "] == [
        *("@@ -1,5 +1,6 @@", "-\tline 2.", "+\ttwo", "+\tmore"),
        *("@@ -17,7 +18,7 @@", "-\tline 20.", "+\tline 2."),
    ]


LINES = st.text("ab \t\n", max_size=120).map(str.encode)


@given(text=LINES, start=st.integers(0, 120), length=st.integers(1, 30), new=LINES, crlf=st.booleans())
def test_an_exact_edit_is_a_plain_replacement(text, start, length, new, crlf):
    old, ending = text[start : start + length], b"\r\n" if crlf and b"\n" in text else b"\n"
    if old and old != new and text.find(old) == text.rfind(old):
        stored = text.replace(b"\n", ending)
        assert splice(stored, [find_span(stored, old, new)]) == text.replace(old, new).replace(b"\n", ending)


@given(text=LINES, edges=st.lists(st.integers(0, 120), min_size=2, max_size=6, unique=True), new=LINES)
def test_git_turns_the_old_text_into_the_new_with_our_diff(tmp_path_factory, text, edges, new):
    edges = sorted(edge for edge in edges if edge <= len(text))
    spans = [(start, end, new) for start, end in zip(edges[::2], edges[1::2], strict=False)]
    if diff := unified(text, spans):
        path = tmp_path_factory.mktemp("diff") / "f"
        path.write_bytes(text)
        patch = f"--- a/f\n+++ b/f\n{diff}\n".encode()
        subprocess.run(
            ["git", "apply", "--unidiff-zero", "--whitespace=nowarn"], input=patch, cwd=path.parent, check=True
        )
        assert path.read_bytes() == splice(text, spans)
    else:
        assert splice(text, spans) == text


@pytest.mark.parametrize("tool", ["edit", "write"])
async def test_links_and_modes_are_kept(bench, tool):
    real = bench.put("deep/real.sh", "one\n")
    real.chmod(0o751)
    (bench.folder / "f").symlink_to("deep/real.sh")
    await (edit(bench, ("one", "two")) if tool == "edit" else bench.write(path="f", content="two\n"))
    assert (bench.folder / "f").is_symlink() and real.read_text() == "two\n" and real.stat().st_mode & 0o777 == 0o751


async def test_write_makes_folders_and_writes_exactly_what_it_is_given(bench):
    result = await bench.write(path="a/b/c", content="x\r\ny")
    assert (bench.folder / "a/b/c").read_bytes() == b"x\r\ny" and result.file.diff.startswith("@@ -0,0 +1,2 @@")


async def test_write_spares_a_save_made_since_the_read_even_after_an_edit(bench):
    path = bench.put("f", "draft\n")
    await bench.read(path="./f")
    path.write_text("draft\nan hour of work\n")
    await edit(bench, ("draft", "title"))
    with pytest.raises(ToolError, match="read it again"):
        await bench.write(path="f", content="tidy\n")
    assert path.read_text() == "title\nan hour of work\n"
    await bench.read(path="f")
    await edit(bench, ("title", "head"))
    await bench.write(path="f", content="tidy\n")
    await bench.write(path="f", content="tidier\n")
    assert path.read_text() == "tidier\n"


async def test_what_is_not_a_file_is_not_replaced(bench):
    os.mkfifo(bench.folder / "f")
    with pytest.raises(ToolError, match="named pipe"):
        await bench.write(path="f", content="")
    with pytest.raises(ToolError, match="named pipe"):
        await edit(bench, ("a", "b"))


async def test_a_preview_shows_the_diff_and_writes_nothing(bench):
    path = bench.put("f", "old\n")
    assert (await bench.tools["write"].preview({"path": "f", "content": "new\n"})).endswith("-old\n+new")
    assert path.read_text() == "old\n"


async def test_write_does_not_make_a_file_of_a_folder_s_name_or_of_a_looping_link(bench):
    (bench.folder / "loop").symlink_to("loop")
    with pytest.raises(ToolError, match="names a folder"):
        await bench.write(path="new/", content="")
    with pytest.raises(OSError, match="symbolic links"):
        await bench.write(path="loop", content="")
    assert os.listdir(bench.folder) == ["loop"] and (bench.folder / "loop").is_symlink()


async def test_a_loose_match_is_ambiguous_however_many_near_misses_lie_between(bench):
    path = bench.put("f", before := "\tend\n" + "\t\t\tend\n" * 200 + "\tend\n")
    with pytest.raises(ToolError, match="occurs 2 times"):
        await edit(bench, ("    end", "    stop"))
    assert path.read_text() == before


@pytest.mark.parametrize(
    ("before", "content", "after"),
    [
        (b"a\r\nb\r\n", "x\ny\n", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "x\r\ny\n", b"x\r\ny\n"),
        (b"a\r\nb\n", "x\ny\n", b"x\ny\n"),
        (b"\xef\xbb\xbf#!/bin/sh\r\n", "#!/bin/sh\n", b"#!/bin/sh\n"),
        (b"\xef\xbb\xbfa", "x", b"\xef\xbb\xbfx"),
        (b"\xef\xbb\xbfa", "\ufeffx", b"\xef\xbb\xbfx"),
        ("\ufeffa\r\n".encode("utf-16-be"), "漢\n", "\ufeff漢\r\n".encode("utf-16-be")),
        (b"\0\r\n", "x\n", b"x\n"),
        (b"caf\xe9", "café", "café".encode()),
    ],
)
async def test_write_keeps_the_style_of_the_file_that_it_replaces_and_says_so(bench, before, content, after):
    path = bench.put("f", before)
    result = await bench.write(path="f", content=content)
    assert path.read_bytes() == after and ("keeping" in result.text or after == content.encode())


async def test_write_does_not_turn_legacy_bytes_into_question_marks(bench):
    path = bench.put("f", b"caf\xe9\n")
    with pytest.raises(ToolError, match="would be lost"):
        await bench.write(path="f", content=(await bench.read(path="f")).text + "more\n")
    assert path.read_bytes() == b"caf\xe9\n"


async def test_write_makes_no_second_file_of_a_name_that_only_looks_the_same(bench):
    bench.put("9\u202fAM", "old")
    await bench.read(path="9 AM")
    with pytest.raises(ToolError, match=r"really named '9\\u202fAM'"):
        await bench.write(path="9 AM", content="new")
    assert len(os.listdir(bench.folder)) == 1


async def test_a_read_only_file_is_refused_even_for_root_and_another_hard_link_keeps_its_content(bench):
    (path := bench.put("f", "a")).chmod(0o444)
    with pytest.raises(ToolError, match="read-only"):
        await edit(bench, ("a", "b"))
    path.chmod(0o644)
    os.link(path, bench.folder / "cached")
    await edit(bench, ("a", "b"))
    assert (path.read_text(), (bench.folder / "cached").read_text()) == ("b", "a")


async def test_edits_of_one_file_that_run_at_once_all_land(bench):
    path = bench.put("f", "abcdefgh")
    async with trio.open_nursery() as nursery:
        for letter in "abcdefgh":
            nursery.start_soon(edit, bench, (letter, letter.upper()))
    assert path.read_text() == "ABCDEFGH"


async def test_a_change_deep_in_a_long_line_is_in_view(bench):
    bench.put("f", "é" * 50_000 + "old" + "é" * 50_000)
    _, removed, _, added, _ = (await edit(bench, ("old", "new"))).file.diff.split("\n")
    assert re.fullmatch(r"-\.{3}é+oldé+\.{3}", removed) and added == "+" + removed[1:].replace("old", "new")


async def test_a_large_file_takes_little_memory_and_a_larger_one_is_refused_unread(bench):
    path = bench.put("f", "🙂\r\n".encode() + b"\tsome = line(of, code)\r\n" * 200_000 + b"\tthe = end(of, it)\r\n")
    tracemalloc.start()
    with pytest.raises(ToolError, match=r"from line 200001:\n.*\n\tthe = end"):
        await edit(bench, ("the = finish(of, it)", ""))
    await edit(bench, ("    the = end(of, it)\n", "    done\n"))
    size = path.stat().st_size
    os.truncate(bench.put("huge", ""), plans.MAX_EDITED + 1)
    with pytest.raises(ToolError, match="larger than 128 MiB"):
        await edit(bench, ("a", "b"), path="huge")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * size and path.read_bytes().endswith(b"code)\r\n\tdone\r\n")


@given(text=st.text("ab \t\r\n", max_size=60).map(str.encode), old=st.text("ab \n", min_size=1, max_size=4))
def test_searching_in_stretches_finds_what_one_search_does(text, old):
    def places():
        return list(matching._exact(text, old.encode())), list(matching._loose(text, old.encode()))

    whole = places()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matching, "STRETCH", 1)
        assert places() == whole


@given(*[st.lists(st.integers(0, 12).map(b"%d".__mod__), max_size=30)] * 2)
def test_an_alignment_leads_from_the_old_lines_to_the_new(old, new):
    lines = old[:]
    for i, i_end, j, j_end in reversed(list(align(old, new))):
        lines[i:i_end] = new[j:j_end]
    assert lines == new


@given(*[st.lists(st.integers(0, 4).map(b"%d".__mod__), max_size=30)] * 2)
def test_so_does_one_of_lines_that_all_repeat(old, new):
    lines = old[:]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("zot.tools.lines.MAX_COMPARED", 2)
        for i, i_end, j, j_end in reversed(list(align(old, new))):
            lines[i:i_end] = new[j:j_end]
    assert lines == new


def test_changes_are_found_in_a_long_file_with_no_unique_line():
    old = [b"key %d" % n for n in range(4_000)] * 4
    new = [b"new" if n in (10, 15_000) else line for n, line in enumerate(old)]
    assert list(align(old, new)) == [(n, n + 1, n, n + 1) for n in (10, 15_000)]


def test_changes_all_over_a_long_file_are_each_found():
    old = [b"%d" % n if n % 3 else b"}" for n in range(50_000)]
    new = [b"new" if n % 1_000 == 0 else line for n, line in enumerate(old)]
    assert list(align(old, new)) == [(n, n + 1, n, n + 1) for n in range(0, 50_000, 1_000)]
