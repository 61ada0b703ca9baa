"""What a front end that restarts by itself has to remember of a session's care."""

from typing import Any

from zot.config.options import Options
from zot.desk import precautions_of
from zot.runtime import Session


def added_precautions(session: Session, given: Options) -> dict[str, Any]:
    """As options. What a flag asks for is left to the flag, but what a person did must not be undone by a crash."""
    added = {name: on for name, on in precautions_of(session).items() if getattr(given, name) != on}
    if added.get("jail_network"):  # or it would overrule a later flag that cuts the network
        del added["jail_network"]
    return added


def applicable(precautions: dict[str, Any], given: Options) -> dict[str, Any]:
    """A flag that lifts the jail has the last word."""
    names = ("confirm", *(() if given.jail is False else ("jail", "jail_network")))
    return {name: precautions[name] for name in names if name in precautions}
