"""When things happen in an agent. This package knows nothing of wires, files or screens.

A *turn* is all that follows from one prompt. A *step* is one model call and the tool calls that it asks for.
Start with `turn.py`, the loop, and `agent.py`, the mailbox around it.
"""
