"""A `.zot` file, and the records of a yes to it, as 0.5.0 wrote them."""

from pathlib import Path

from tests.support.server import use

HERE = Path(__file__).parent
DIGEST = "sha256:66c00b99eca155e447ab998fe8e98490a74652ae9c3d47e573f6c9138a1d3803"


def test_an_archive_runs_on_a_stored_consent_with_its_data(zot, server):
    (zot.work / "owl.zot").write_bytes((HERE / "zot/owl.zot").read_bytes())
    for sample in (HERE / "agents").rglob("*.json"):
        (path := zot.home / sample.relative_to(HERE)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(sample.read_text().replace("/home/me", str(zot.work.parent.resolve())))
    (notes := zot.home / "agents/owl/data/notes").parent.mkdir()
    notes.write_text("three mice")  # without `agent.json`, this would count as another agent's
    asset = zot.home / "tmp/agent-1/files/assets/forêt.txt"
    server.script = [use("skill", name="hunt"), use("read", path=str(notes)), use("read", path=str(asset))]
    assert zot.ok("run", "owl.zot", "--digest", DIGEST, "-p", "go").stderr == ""
    skill, *read = server.last.results
    assert "Listen first." in skill and [text.strip() for text in read] == ["three mice", "oak"]
