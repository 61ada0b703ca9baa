"""What the model is told of the world outside the transcript."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from pathlib import Path

from actors.commands import Prompt, Tell
from actors.messages import Message, Text
from actors.ports import Guard, Surroundings
from actors.summary import JOBS
from zot.parts import Site
from zot.tools.bash import IN_BACKGROUND

JOBS_ENDED = "jobs_ended"
STATUS = 2_000  # bytes at the end of a command's result, in which its status lines are


class SiteSurroundings(Surroundings):
    def __init__(self, site: Site, saved_in: Path | None) -> None:
        self._site, self._saved_in = site, saved_in
        self._archive: Path | None = None

    def jobs(self) -> Sequence[str]:
        return self._site.jobs.describe()

    def archive(self, dropped: Iterable[str]) -> str:
        """A session file keeps everything anyway. A transcript that is not saved gets a scratch file."""
        if self._site.options.bare:
            return ""
        if self._saved_in:
            return str(self._saved_in)
        if self._archive is None or not self._archive.exists():
            self._archive = self._site.workspace.scratch_file("transcript-{}.txt")
        with self._archive.open("a", encoding="utf-8", errors="replace") as file:
            file.writelines(f"{paragraph}\n\n" for paragraph in dropped)
        return str(self._archive)


class EndedJobs(Guard):
    """Or the model of a resumed session would count on its old jobs, and might kill what has their pids now."""

    def __init__(self, site: Site, past: Sequence[Message]) -> None:
        self._site, self._past = site, past

    async def before_prompt(self, prompt: Prompt) -> None:
        past, self._past = self._past, ()
        if any(map(_names_a_job, takewhile(lambda message: message.meta.get("note") != JOBS_ENDED, reversed(past)))):
            note = "The background jobs above ended when this session was left. Their pids are no longer theirs."
            await self._site.agent.send(Tell(JOBS_ENDED, note))


def _names_a_job(message: Message) -> bool:
    if "compaction" in message.meta:
        return JOBS in message.text
    ends = (part.quoted[-STATUS:] for result in message.results for part in result.content if isinstance(part, Text))
    return any(IN_BACKGROUND.encode() in end for end in ends)
