import re
from pathlib import Path

from zot.cli.arguments import build_parser

ROOT = Path(__file__).parents[2]


def test_the_manual_lists_the_flags_that_help_does():
    def words(text):
        """Python versions differ in how often they repeat a flag's placeholder."""
        return re.sub(r"(-\w) [A-Z]+,", r"\1,", " ".join(text.split()))

    listed = re.search(r"```text\n(.*?)```", (ROOT / "docs/cli.md").read_text(), re.DOTALL)[1]
    assert words(listed).replace("- ", "-") == words(build_parser().format_help()).replace("- ", "-")


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, heading in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if heading:
                assert re.search(rf"(?im)^#+ {heading.replace('-', ' ')}$", target.read_text()), (
                    f"{page.name}: {heading}"
                )
