"""What is particular to AMX, whose registers Linux lends to a process only on request."""

import sys
import textwrap

import pytest

from processes import succeeds
from randnet._runtime import usable_isas

pytestmark = pytest.mark.skipif(
    "v4-amx" not in usable_isas() or sys.platform != "linux", reason="needs AMX on Linux"
)

PRELUDE = """
import ctypes, faulthandler, numpy as np, randnet
from randnet._runtime import core

libc = ctypes.CDLL(None)
X = np.random.default_rng(0).normal(size=(2500, 70))

def fit(kernels):
    assert core.use_instruction_set(kernels)
    model = randnet.ELMRegressor(500, alpha=10, precision="int8", n_jobs=2, random_state=0)
    return model.fit(X, np.sin(X[:, :3])).readout_.coef_.tobytes()

def has_tiles():
    arch_prctl, get_permitted, states = 158, 0x1022, ctypes.c_uint64()
    assert libc.syscall(arch_prctl, get_permitted, ctypes.byref(states)) == 0
    return bool(states.value >> 18 & 1)
"""


def holds(program):
    succeeds(PRELUDE + textwrap.dedent(program))


def test_the_tiles_are_requested_at_their_first_use_and_change_no_bit():
    holds("""
        expected = fit("v4-vnni")
        assert not has_tiles()
        assert fit("v4-amx") == expected
        assert has_tiles()
        faulthandler.enable()  # it needs a signal stack
    """)


def test_a_process_that_is_refused_the_tiles_gets_the_same_model():
    holds("""
        stack = ctypes.create_string_buffer(8192)  # too small to hold them
        assert libc.sigaltstack((ctypes.c_size_t * 3)(ctypes.addressof(stack), 0, 8192), None) == 0
        assert fit("v4-amx") == fit("v4-vnni")
        assert not has_tiles()
    """)


def test_the_tiles_survive_signals_and_a_fork():
    holds("""
        import os, signal
        expected = fit("v4-vnni")
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 2e-4, 2e-4)
        assert all(fit("v4-amx") == expected for _ in range(5))
        signal.setitimer(signal.ITIMER_REAL, 0)
        if os.fork() == 0:
            os._exit(int(fit("v4-amx") != expected))
        assert os.wait()[1] == 0
    """)
