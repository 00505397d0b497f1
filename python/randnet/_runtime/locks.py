"""A lock for any object, kept outside it so that it is neither copied, pickled nor inherited."""

import os
import threading
from weakref import WeakKeyDictionary

_locks: WeakKeyDictionary[object, threading.RLock] = WeakKeyDictionary()

# The threads that held them do not exist in a forked child.
os.register_at_fork(after_in_child=_locks.clear)


def lock_of(owner: object) -> threading.RLock:
    return _locks.setdefault(owner, threading.RLock())
