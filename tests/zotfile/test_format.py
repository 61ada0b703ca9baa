import gzip
import io
import os
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.failures import Failure
from tests.support.server import Reply
from tests.zotfile.conftest import put
from zot.zotfile.archive import pack, unpack, zstd
from zot.zotfile.bundle import open_bundle
from zot.zotfile.canonical import digest_of
from zot.zotfile.tree import scan

OWL = {"manifest.json": '{"zotfile":1,"name":"owl"}\n', "AGENT.md": "Hoot.\n", "a/x": "1", "a.b": ""}
DIGEST = "sha256:128dd1110821c32738deeef3fc6f89460f15a2bd71ea32c9be082b2b811e6734"


def member(name, data=b"", **fields):
    info = tarfile.TarInfo(name)
    for key, value in {"size": len(data), **fields}.items():
        setattr(info, key, value)
    return info.tobuf() + data + bytes(-len(data) % 512)


def tar(*more, top=""):
    return b"".join([*(member(top + name, text.encode()) for name, text in OWL.items()), *more, bytes(1024)])


def test_both_vectors(tmp_path):
    assert digest_of(scan(put(tmp_path, OWL))) == DIGEST
    put(tmp_path, {"é.txt": "2", f"{'d' * 60}/{'f' * 60}": "3"})
    assert digest_of(scan(tmp_path)) == "sha256:24b484ba6b6e368850bbc6c47caf91e648c2b0da05b0714f330edae99b6893a1"


_parts = st.builds(str.__mul__, st.text("ab-é漢 \u202f", min_size=1, max_size=3), st.sampled_from([1, 1, 16, 26]))


@settings(max_examples=40)
@given(st.dictionaries(st.lists(_parts, min_size=1, max_size=2).map("/".join), st.tuples(st.binary(), st.booleans())))
def test_random_trees_come_back(files):
    with tempfile.TemporaryDirectory() as scratch:
        source, copy = Path(scratch, "source"), Path(scratch, "copy")
        source.mkdir(), copy.mkdir()
        for name, (data, runs) in files.items():
            (path := source / f"{name}.f").parent.mkdir(exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o700 if runs else 0o664)
        digest = pack(tree := scan(source), archive := Path(scratch, "a.zot"))
        assert digest_of(unpack(archive, copy)) == digest == digest_of(scan(copy))
        with tarfile.open(fileobj=io.BytesIO(zstd.decompress(archive.read_bytes()))) as theirs:
            assert theirs.getnames() == [entry.name for entry in tree.entries]
            for name, (data, _) in files.items():
                assert theirs.extractfile(f"{name}.f").read() == data == (copy / f"{name}.f").read_bytes()


BAD = {
    "leads out": lambda: zstd.compress(tar(member("a/../../x"))),
    "'/x' leads out": lambda: zstd.compress(tar(member("/x"))),
    "'l' is a link": lambda: zstd.compress(tar(member("l", type=tarfile.SYMTYPE, linkname="a"))),
    "'h' is a link": lambda: zstd.compress(tar(member("h", type=tarfile.LNKTYPE, linkname="a.b"))),
    "'a.b' is there twice": lambda: zstd.compress(tar(member("./a.b"))),
    "'a/x' is there twice": lambda: zstd.compress(tar(member("a/x/y"))),
    "one name": lambda: zstd.compress(tar(member("agent.md"))),
    "cannot travel": lambda: zstd.compress(tar(member("\x1b[2J"))),
    "larger than 64": lambda: zstd.compress(tar(member("big", size=65 << 20))),
    "more than 256": lambda: zstd.compress(tar(member("big", size=1 << 30))),
    "more than 20 files": lambda: zstd.compress(tar(*(member(str(n)) for n in range(20)))),
    "longer than 512 bytes": lambda: zstd.compress(tar(member("/".join(["a" * 200] * 3)))),
    "deeper than 32": lambda: zstd.compress(tar(member("a/" * 32 + "x"))),
    "more than 255 bytes": lambda: zstd.compress(tar(member("漢" * 86))),
    "headers are too large": lambda: zstd.compress(tar(member("x", type=tarfile.XHDTYPE, size=1 << 30))),
    "cut short": lambda: zstd.compress(tar())[:-2],
    "is cut short": lambda: zstd.compress(tar()[:-1024]),
    "no zotfile": lambda: b"plain words",
    "cannot bring an extension": lambda: zstd.compress(tar(member("extensions/x/extension.json"))),
}


@pytest.mark.parametrize("complaint", BAD)
async def test_a_bad_archive_is_refused_and_leaves_nothing(complaint, tmp_path, monkeypatch):
    monkeypatch.setattr("zot.zotfile.tree.MAX_ENTRIES", 20)
    (archive := tmp_path / "bad.zot").write_bytes(BAD[complaint]())
    with pytest.raises(Failure, match=complaint):
        async with open_bundle(str(archive), within=tmp_path):
            pass
    assert sorted(os.listdir(tmp_path)) == ["agent-1.lock", "bad.zot"]


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        ({"zotfile": True}, "integer"),
        ({"name": "../x"}, "the name must"),
        ({"name": "a" * 65}, "the name must"),
        ({"description": "a" * (512 << 10)}, "manifest.json is larger than 512"),
        ({"files": {"AGENT.md": "a" * (513 << 10)}}, "AGENT.md is larger than 512"),
        ({"entry": {"pre": "a" * 2_001}}, "2,000 characters"),
        ({"requirements": {"bin": ["a"] * 101}}, "100 items"),
        ({"permissions": {"fs": {"read": "."}}}, "permissions.fs.read must be a list"),
        ({"permissions": {"fs": {"read": ["${home}"]}}}, "may start with"),
        ({"permissions": {"net": {"allow": ["a.example"]}}}, "list of hosts"),
        ({"permissions": {"bash": {"mode": "Allowlist"}}}, "must name the programs"),
    ],
)
async def test_a_bad_manifest_is_refused(owl, manifest, complaint):
    with pytest.raises(Failure, match=complaint):
        async with open_bundle(owl(**manifest)):
            pass


async def test_a_file_that_is_too_large_is_not_read(tmp_path):
    with open(archive := tmp_path / "big.zot", "wb") as file:
        file.truncate((100 << 20) + 1)
    with pytest.raises(Failure, match="larger than 100 MiB"):
        async with open_bundle(str(archive)):
            pass


async def test_files_as_windows_saves_them(owl):
    files = {"manifest.json": '\ufeff{"zotfile": 1,\r\n"name": "owl"}\r\n', "AGENT.md": "\ufeffHoot.\r\nTwice.\r\n"}
    async with open_bundle(owl(files)) as bundle:
        assert (bundle.manifest.name, bundle.persona) == ("owl", "Hoot.\nTwice.")


def test_a_folder_and_its_archive_have_one_digest(zot):
    put(zot.work / "owl", OWL | {".git/HEAD": "x", "a/.env": "KEY=1", "old.zot": ""})
    (zot.work / "owl/a/x").chmod(0o600)
    packed = zot.command("pack", "owl")
    assert (packed.stdout, packed.stderr) == (
        f"wrote owl.zot\ndigest {DIGEST}\n",
        "zot: left out: .git, a/.env, old.zot\n",
    )
    assert zot.command("verify", "owl.zot", "--digest", DIGEST).stdout == f"ok  digest {DIGEST}\n"
    assert "not the one" in zot.command("verify", "owl", "--digest", DIGEST[:-1] + "0").stderr
    assert zot.command("inspect", "owl").stdout.endswith("files:\n  AGENT.md\n  a/\n  a.b\n  a/x\n  manifest.json\n")


@pytest.mark.parametrize(
    ("limit", "complaint"),
    [
        ("github.MAX_PACKED", "repository is larger"),
        ("github.PATIENCE", "took more"),
        ("archive.MAX_HEADERS", "entries"),
    ],
)
async def test_a_download_has_limits(server, monkeypatch, limit, complaint):
    monkeypatch.setenv("ZOT_GITHUB_URL", server.url)
    monkeypatch.setattr(f"zot.zotfile.{limit}", 0)
    server.pages["/me/r/archive/HEAD.tar.gz"] = Reply(raw=gzip.compress(tar(top="r/")))
    with pytest.raises(Failure, match=complaint):
        async with open_bundle("github:me/r"):
            pass


def test_github(zot, server):
    zot.env["ZOT_GITHUB_URL"] = server.url
    repository = tar(member("r-1/link", type=tarfile.SYMTYPE, linkname="agents"), top="r-1/agents/owl/")
    server.pages["/me/r/archive/v1.tar.gz"] = Reply(status=302, raw=b"", headers={"location": "/moved"})
    server.pages["/moved"] = Reply(raw=gzip.compress(repository))
    assert "say github:me/r" in zot.command("verify", "me/r").stderr and not server.visits
    assert "no such public" in zot.command("verify", "github:me/r").stderr
    zot.ok("run", "https://github.com/me/r/tree/v1/agents/owl", "--digest", DIGEST, "-yp", "hi")
    assert b"Hoot." in server.last.body
