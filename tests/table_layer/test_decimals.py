"""Saved models hold the numbers that texts spell, so all systems must round them alike."""

import math
import struct
from decimal import Decimal, localcontext

import numpy as np
import pytest

from processes import succeeds
from randnet._runtime import core


def cells(texts):
    return core.cells_of_objects(list(texts), print)[0]


def assert_read_as_python_does(texts):
    assert [cell.hex() for cell in cells(texts).tolist()] == [float(text).hex() for text in texts]


def test_spellings():
    assert_read_as_python_does(
        [
            *("0", "-0", "-0.0", "007", "1.", ".5", "-.5e1", "+2", "1E3", "1e+3", "1e-03", "0.1"),
            *(
                "9007199254740991",
                "9007199254740993.0",
                "1.0e22",
                "1.0e23",
                "8.5e-23",
                "123.456e-5",
            ),
            *("4.9e-324", "2.4703282292062328e-324", "2.2250738585072011e-308", "1.7e90"),
            *("0e999999999999999999999999", "0." + "0" * 400 + "1e400", "1" + "0" * 400 + "e-399"),
        ]
    )


@pytest.mark.parametrize(
    "text",
    [
        *(".", "-", "+", "e5", "1e", "1e+", "1e+-2", "-+1", "++1", "1.2.3", "1 2", "\t1", "1f"),
        *("0x10", "1_000", "1,5", "inf", "-Infinity", "NAN", "\N{FULLWIDTH DIGIT ONE}", "1\x002"),
        *("1.0e400", "1e-400", "2.47e-324", "1.0e99999999999999999999", "9007199254740992", "1e16"),
    ],
)
def test_what_stays_text(text):
    assert cells([text])[0] >= core.FIRST_TEXT_CELL


def test_random_numbers_of_every_length(rng):
    values = rng.normal(size=300) * 10.0 ** rng.integers(-40, 40, 300)
    assert_read_as_python_does([f"{x:.{digits}e}" for x in values for digits in range(1, 25)])


def test_numbers_halfway_between_two_doubles(rng):
    texts = []
    with localcontext(prec=1200):
        for bits in [*rng.integers(1, 2**62, 200), *rng.integers(1, 2**52, 20)]:
            (low,) = struct.unpack("<d", struct.pack("<q", bits))
            step = Decimal(math.ulp(low))
            middle = Decimal(low) + step / 2
            texts += [f"{middle + side * step / 10**40:e}" for side in (-1, 0, 1)]
    assert_read_as_python_does(texts)


def test_a_decimal_comma_in_the_locale_changes_nothing():
    printed = succeeds("""
        import contextlib, locale
        from randnet._runtime import core
        for name in "de_DE.UTF-8", "de-DE":
            with contextlib.suppress(locale.Error):
                locale.setlocale(locale.LC_ALL, name)
        cells, _ = core.cells_of_objects(["1.5", "0.12345678901234567890123"], print)
        print(locale.localeconv()["decimal_point"], *cells.tolist())
    """)
    point, *numbers = printed.split()
    if point != ",":
        pytest.skip("no German locale is installed")
    assert np.array_equal(np.float64(numbers), [1.5, 0.12345678901234567890123])
