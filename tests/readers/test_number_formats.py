import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format

from docsluice.readers.number_formats import BUILT_IN, formatter


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 123456789012345.0, "123456789012345"),
        ("General", 0.00001, "0.00001"),
        ("G/표준", 1e30, "1E+30"),
        ("@", 12.0, "12"),
        ("0%", 0.075, "7.5%"),
        ("0.00%", 0.07, "7.00%"),
        ("00000", 4521, "04521"),
        ("000-0000-0000", 1012345678, "010-1234-5678"),
        ("[<=9999999]###-####;(###) ###-####", 2125551234, "(212) 555-1234"),
        ("#,##0.00", -1234.5678, "-1,234.5678"),
        ('#,##0"원"', 15000, "15,000원"),
        ("[$€-407] #,##0.00", 5, "€ 5.00"),
        ("#,##0;(#,##0)", -1234, "(1,234)"),
        ("#,##0;[Red]#,##0", -1234, "-1,234"),
        ("#,##0;△#,##0", -5, "△5"),
        ('_-* #,##0_-;-* #,##0_-;_-* "-"_-;_-@_-', 0, "0"),
        ('_(* #,##0.00_);_(* (#,##0.00);_(* "-"??_)', 0, "0"),
        (";;;", -3, "-3"),
        ('"Yes";"Yes";"No"', 0, "No"),
        ('#,##0,"K"', 1234567, "1,234.567K"),
        ("0.00E+00", 12345, "1.2345E+04"),
        ("# ?/?", 1.5, "1 1/2"),
        ("# ?/16", 0.25, "1/4"),
        ("# ?/?", 0.123, "0.123"),
        ('0.0 "days"', 2, "2.0 days"),
        ('General"개"', 3, "3개"),
        ('yyyy"년" m"월" d"일"', 45761, "2025-04-14"),
        ("[$-411]ggge\\年m\\月d\\日", 45761, "2025-04-14"),
        ("d/m/yy h:mm", 45761.5, "2025-04-14T12:00:00"),
        ("mmm", 45761, "2025-04-14"),
        ("yyyy-mm-dd", 59, "1900-02-28"),
        ("yyyy-mm-dd", 20250414, "20250414"),
        ("h:mm AM/PM", 0.5625, "13:30"),
        ("h:mm", 0, "00:00"),
        ("mm:ss.0", 1.5 / 86400, "00:00:01.500"),
        ("[h]:mm:ss", 1.5625, "37:30:00"),
    ],
)
def test_shown(code, value, shown):
    assert formatter(code)(value) == shown


def test_built_in_dates_are_those_that_openpyxl_knows():
    for number, code in BUILTIN_FORMATS.items():
        assert is_date_format(BUILT_IN.get(number, "General")) == is_date_format(code), number


@settings(derandomize=True, max_examples=300)
@given(st.sampled_from(["General", "0", "#,##0.00", "0.0%", "000000", "0.0E+00"]), st.floats(-1e14, 1e14))
def test_no_digit_is_rounded_away(code, value):
    shown = formatter(code)(value)
    assert float(re.sub("[,%]", "", shown)) / (100 if "%" in shown else 1) == pytest.approx(
        value, rel=1e-14, abs=1e-300
    )


@settings(derandomize=True, max_examples=500)
@given(st.text('0#?.,%/E+-;"[]<=1\\_*@ymdhs$', max_size=12), st.floats())
def test_any_code_shows_any_number(code, value):
    assert formatter(code)(value)


def test_no_digits_are_invented_past_those_stored():
    assert formatter("0")(1.234567890123457e17) == "123456789012346000"
