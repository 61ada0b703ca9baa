"""`attrs.frozen`, at half the cost of making a class.

attrs compiles `__eq__`, `__hash__` and `__repr__` for each class, and builds it twice to give it slots. For the
classes that every run loads, that is a tenth of the start. Here the three are closures, and most go without slots.
They read a field by its alias, so that a property can stand for one that is held in another form.
"""

from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING

import attrs

__all__ = ["frozen"]

if TYPE_CHECKING:
    from attrs import frozen
else:

    def frozen(cls=None, *, eq=True, slots=False, kw_only=False):
        if cls is None:
            return partial(frozen, eq=eq, slots=slots, kw_only=kw_only)
        slots |= cls.__bases__ != (object,)  # or a base's property would hide a field of its name
        cls = attrs.frozen(cls, eq=False, repr=False, slots=slots, kw_only=kw_only)
        cls.__repr__ = _show
        if eq:
            key = attrgetter("__class__", *(field.alias for field in attrs.fields(cls) if field.eq))
            cls.__eq__ = lambda self, other: key(self) == key(other) if type(other) is type(self) else NotImplemented
            cls.__hash__ = lambda self: hash(key(self))
        return cls


def _show(self: attrs.AttrsInstance) -> str:
    shown = (f"{field.alias}={getattr(self, field.alias)!r}" for field in attrs.fields(type(self)) if field.repr)
    return f"{type(self).__name__}({', '.join(shown)})"
