"""A lock for any object, kept outside it so that it is neither copied, pickled nor inherited."""

import threading
from weakref import WeakValueDictionary

from randnet._runtime import after_fork

# By identity, since a subclass may be unhashable. A lock lasts while a thread holds or awaits it.
_locks: WeakValueDictionary[int, threading.RLock] = WeakValueDictionary()
_registry = threading.Lock()


def lock_of(owner: object) -> threading.RLock:
    with _registry:
        return _locks.setdefault(id(owner), threading.RLock())


def _reset_after_fork() -> None:
    """The threads that held them do not exist in the child."""
    global _registry
    _registry = threading.Lock()
    _locks.clear()


after_fork(_reset_after_fork)
