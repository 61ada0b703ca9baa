"""What a screen shows of a session, beside its transcript."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from actors import events as e
from actors.commands import Level, Work
from actors.messages import Message, ModelInfo, Usage
from actors.values import frozen
from zot.display import plural, tilde
from zot.runtime import Session

STREAMING = (e.TextDelta, e.ReasoningDelta, e.CallDelta, e.ToolProgress)  # these leave the state as it is


@frozen(kw_only=True)
class State:
    session_id: str
    title: str
    cwd: str
    place: str  # the folder and its git branch, for people
    agent: str
    model: ModelInfo
    reasoning: Level
    running: Work | None
    queued: tuple[Work, ...]
    approvals: tuple[e.ApprovalAsked, ...]
    total: Usage
    context: int
    tags: tuple[str, ...]


def state_of(session: Session, now: e.Snapshot) -> State:
    site, branch = session.site, _branch(session.cwd)
    tags = ["ask"] * now.confirm + [tag for part in site.parts for tag in part.tags]
    return State(
        session_id=session.id,
        title=now.title,
        cwd=str(session.cwd),
        place=tilde(session.cwd) + f" ({branch})" * bool(branch),
        agent=site.options.agent,
        model=now.model,
        reasoning=now.reasoning,
        running=now.running,
        queued=now.queued,
        approvals=now.approvals,
        total=now.total,
        context=now.context,
        tags=(*tags, *[plural(len(site.jobs.running), "job")] * bool(site.jobs.running)),
    )


def backlog_of(session: Session, now: e.Snapshot) -> list[e.Event]:
    """The events that take one who has drawn the messages to the present."""
    running = [e.Started(now.running)] if now.running else []
    return [*map(e.Notice, session.notices), *running, *now.unfinished, *now.approvals]


def awaits_reply(messages: Sequence[Message]) -> bool:
    """Whether there is a turn to take up. A compaction that failed leaves none, nor does a prompt that was refused."""
    spoken = (message for message in reversed(messages) if message.role != "user" or message.is_prompt)
    return next((message.role != "assistant" for message in spoken), False)


def _branch(cwd: Path) -> str:
    """Read from git's files: running git could run a program that the repository names."""
    with suppress(OSError, ValueError, StopIteration):
        git = next(folder / ".git" for folder in (cwd, *cwd.parents) if (folder / ".git").exists())
        if git.is_file():  # a worktree or submodule
            git = git.parent / _first_line(git).removeprefix("gitdir: ")
        head = _first_line(git / "HEAD")
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else head[:7]
    return ""


def _first_line(path: Path) -> str:
    if not path.is_file():
        raise ValueError("opening it could block")
    with path.open(errors="replace") as file:
        return file.readline(4_096).strip()
