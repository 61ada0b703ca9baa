"""An undo or a redo, from its plan to the record of it. The methods block: run them through the ledger.

Before a file is touched, what it holds is safe in the store, and the reversal is on record as a running call. So
however it is cut short, the next checkpoint books what it did, and it can be finished or reversed.
"""

import itertools
import posixpath
import time
from collections.abc import Sequence
from pathlib import Path

from actors.commands import new_id
from actors.failures import Refused
from zot.tools.leftovers import Leftovers
from zot.undo.leases import Lease
from zot.undo.ledger import Ledger
from zot.undo.notes import leave_note
from zot.undo.plan import Plan, make_plan
from zot.undo.report import names
from zot.undo.restore import TEMPORARY, carry_out
from zot.undo.store import Turn
from zot.undo.versions import by_path, parent_of, with_folders


class Reversal:
    def __init__(self, ledger: Ledger, turns: Sequence[Turn], *, redo: bool = False) -> None:
        """`turns` are of one session, the oldest first. A redo has just one, which is an undo."""
        self._ledger, self._turns, self._redo = ledger, turns, redo
        store = ledger.store
        with store.writing():
            self._check()
            changes = by_path(store.changes(turns))
            covered = (path for path, run in changes.items() if any(not change.after.left_out for change in run))
            tree = ledger.look(with_folders(covered), heed_rules=False)
        self.careful = make_plan(store, ledger.root, changes, tree, overwrite=False)
        self.forceful = make_plan(store, ledger.root, changes, tree, overwrite=True) if self.careful.clashes else None

    def carry_out(self, plan: Plan, note: str) -> dict[str, str]:
        """Return the paths that failed, with the reasons. With any, this counts as an undo that stopped halfway."""
        ledger, first = self._ledger, self._turns[0]
        folders = set(map(parent_of, plan.moves))
        scope = with_folders({*plan.moves, *(posixpath.join(folder, TEMPORARY) for folder in folders)})
        record = first if self._redo else Turn(new_id(), first.session, first.label, time.time(), is_undo=True)
        lease, leftovers = Lease(ledger.folder), Leftovers(ledger.home)
        try:
            with ledger.store.writing(durable=True):
                self._check()
                ledger.look(scope, heed_rules=False)
                ledger.open_call(record, lease, scope)
                if self._redo:
                    ledger.store.reopen(record)
            if plan.moves:
                leave_note(ledger.home, first.session, note, (str(Path(ledger.root, path)) for path in plan.moves))
            with ledger.store.writing(durable=True):
                failed = carry_out(ledger.root, plan, ledger.bounds.max_file, lease, leftovers)
                lease.end()
                ledger.look(scope, heed_rules=False)
                if failed:
                    leave_note(ledger.home, first.session, f"That failed for: {names(failed)}")
                elif self._redo:
                    self._finish_redo(record, plan)
                else:
                    ledger.store.mark_undone(self._turns, record)
        finally:
            lease.end()
            leftovers.close()
        return failed

    def _finish_redo(self, undo: Turn, plan: Plan) -> None:
        """What it overwrote becomes the prompt's starting point, so that the next undo brings that back."""
        store = self._ledger.store
        earlier = itertools.takewhile(lambda turn: turn.id != undo.id, store.turns(undo.session))
        redone = [turn for turn in earlier if not turn.is_undo and not turn.undone_by]
        overwritten = (self.careful.clashes.keys() - plan.clashes.keys()) & plan.moves.keys()
        if redone and overwritten:
            store.replace_changes(redone[-1].id, [plan.moves[path] for path in overwritten])
        store.drop_turn(undo)

    def _check(self) -> None:
        if self._ledger.running(self._turns):
            raise Refused("the agent is still at work on that prompt; stop it first")
        if not set(self._turns) <= set(self._ledger.store.turns(self._turns[0].session)):
            raise Refused("the checkpoints changed meanwhile, so nothing was done; try again")


def in_force(turns: Sequence[Turn]) -> list[Turn]:
    """The prompts that have not been undone, and any undo that stopped halfway."""
    finished = {turn.undone_by for turn in turns}
    return [turn for turn in turns if not turn.undone_by and turn.id not in finished]


def last_prompt(ledger: Ledger, turns: Sequence[Turn]) -> list[Turn]:
    """The latest one in force that changed something, with what its session has half undone since. This blocks."""
    standing = in_force(turns)
    for index, last in reversed(list(enumerate(standing))):
        if not last.is_undo and (by_path(ledger.store.changes([last])) or ledger.running([last])):
            return [last, *(turn for turn in standing[index:] if turn.is_undo and turn.session == last.session)]
    return []
