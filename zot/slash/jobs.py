"""`/jobs`: what runs in the background."""

import os
from functools import partial
from pathlib import Path

from actors.commands import Tell
from actors.failures import Refused
from zot.desk import Desk
from zot.dialog import Dialog, Item, Slash, expect
from zot.display import one_line

ACTIONS = {"tail": "show its latest output", "stop": "end it, with all that it started"}
TAIL_BYTES, TAIL_LINES = 8_000, 30


def commands(desk: Desk) -> list[Slash]:
    return [Slash("jobs", "list, tail or stop background jobs", partial(_jobs, desk), "[tail|stop] [pid]", (*ACTIONS,))]


async def _jobs(desk: Desk, dialog: Dialog, words: str) -> None:
    jobs = desk.session.site.jobs
    action, _, pid = ("", "", words) if words.isdigit() else words.partition(" ")
    action = expect(action, "", *ACTIONS)
    if not (running := {str(job.pid): (job, log) for job, log in jobs.running.items()}):
        raise Refused("no job is running")
    items = [Item(pid, one_line(job.text), f"pid {pid}") for pid, (job, _) in running.items()]
    if (pid := pid.strip() or await dialog.pick("Background jobs", items)) not in running:
        raise Refused(f"no job has the pid {pid}")
    job, log = running[pid]
    action = action or await dialog.pick(one_line(job.text), [Item(name, name, why) for name, why in ACTIONS.items()])
    if action == "tail":
        await dialog.show(_tail(log.path) or "(no output yet)")
    else:
        await jobs.stop(job)
        await desk.session.agent.send(Tell("job", f"The user stopped the job with pid {pid}: {one_line(job.text)}"))
        await dialog.say(f"Stopped {pid}.")


def _tail(path: Path) -> str:
    with path.open("rb") as log:
        log.seek(max(log.seek(0, os.SEEK_END) - TAIL_BYTES, 0))
        return "\n".join(log.read().decode(errors="replace").rstrip().split("\n")[-TAIL_LINES:])
