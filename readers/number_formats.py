"""Numbers as a sheet shows them, except that no digit is rounded away and dates are ISO 8601."""

import math
import operator
import re
from collections.abc import Callable
from datetime import datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

Show = Callable[[float], str]

# Formats that a file names by number alone. All dates are written alike here, so one code stands for them all.
BUILT_IN: dict[int, str] = {
    number: code
    for code, numbers in {
        "0": (1, 59),
        "0.00": (2, 60),
        "#,##0": (3, 61),
        "#,##0.00": (4, 62),
        "#,##0;(#,##0)": (5, 6, 37, 38, 41, 42),
        "#,##0.00;(#,##0.00)": (7, 8, 39, 40, 43, 44),
        "0%": (9, 67),
        "0.00%": (10, 68),
        "0.00E+00": (11, 48),
        "# ?/?": (12, 69),
        "# ??/??": (13, 70),
        "yyyy-mm-dd": (*range(14, 18), 22, *range(27, 32), *range(34, 37), *range(50, 59), *range(71, 75), 77, 81),
        "h:mm": (18, 20, 32, 75),
        "h:mm:ss": (19, 21, 33, 45, 47, 76, 78, 80),
        "[h]:mm:ss": (46, 79),
    }.items()
    for number in numbers
}

_LONGEST_CODE = 255  # Excel's own limit
_TOKEN = re.compile(r'"[^"]*"?|\[[^\]]*\]|[\\_*].|general|g/표준|g/標準|g/通用格式|e[-+]|am/pm|a/p|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]", re.I)
_DIGITS = frozenset("0#?")
_DAY = 86_400_000  # milliseconds


def general(value: float) -> str:
    """Fifteen digits are all that a sheet keeps; any beyond them are noise from binary fractions."""
    if value % 1 == 0 and abs(value) <= 2**53:
        return str(int(value))
    text = f"{value:.15g}"
    return f"{Decimal(text):f}" if "e" in text and 1e-10 < abs(value) < 1e21 else text.upper()


@lru_cache(maxsize=1024)
def formatter(code: str, from_1904: bool = False) -> Show:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code if len(code) <= _LONGEST_CODE else ""):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    sections = [section for section in sections[:3] if "@" not in section]
    if not sections or all(_is_general(token) for section in sections for token in section):
        return general
    if moment := _moment(sections[0], from_1904):
        return moment
    conditions = [next(filter(None, map(_CONDITION.fullmatch, section)), None) for section in sections]
    shows = [_Section(section).show for section in sections]
    # A negative section may tell its sign by colour alone, and colour does not reach the index.
    signed = [any(mark in "".join(map(_literal, section)) for mark in "-−(△▲▼▽") for section in sections]

    unconditional = not any(conditions)

    def show(value: float) -> str:
        if unconditional and 0 < value < math.inf:
            return shows[0](value)
        if not math.isfinite(value):
            return "#NUM!"
        if not unconditional:
            met = (not test or _COMPARE[test[1]](value, float(test[2])) for test in conditions)
            index = next((index for index, holds in enumerate(met) if holds), 0)
        else:
            index = 1 if value < 0 and len(shows) > 1 else 2 if value == 0 and len(shows) > 2 else 0
        text = shows[index](abs(value))
        return "-" + text if value < 0 and not (index == 1 and signed[1] and not conditions[1]) else text

    return show


def iso_moment(text: str) -> str:
    """A date that the file already holds in ISO 8601, written like every other."""
    return re.sub(r"T00:00(?::00)?$", "", re.sub(r"\.0+$", "", text.strip().removesuffix("Z")))


def clock(days: float, with_seconds: bool = True) -> str:
    seconds, milliseconds = divmod(round(abs(days) * _DAY), 1000)
    text = f"{'-' if days < 0 else ''}{seconds // 3600:02}:{seconds // 60 % 60:02}"
    if with_seconds or seconds % 60 or milliseconds:
        text += f":{seconds % 60:02}"
    return f"{text}.{milliseconds:03}" if milliseconds else text


def _moment(tokens: list[str], from_1904: bool) -> Show | None:
    letters = {token.lower() for token in tokens}
    elapsed = any(map(_ELAPSED.fullmatch, tokens))
    has_time = elapsed or bool(letters & {"h", "s"})
    has_date = bool(letters & {"y", "d"}) or (not has_time and bool(letters & {"m", "a", "e"}))
    # Some writers leave the letters of a unit unquoted, as in `0.0 mm`.
    if (
        not (has_time or has_date)
        or "#" in letters
        or ("0" in letters and not re.search(r"s]?\.0", "".join(tokens), re.I))
    ):
        return None
    epoch = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)
    with_seconds = "s" in letters

    def show(value: float) -> str:
        if not abs(value) < 2_957_000:  # past the year 9999
            return general(value)
        if elapsed or (not has_date and value < 366) or 0 < value < 1:
            return clock(value, with_seconds)
        if value < 0 or (value == 0 and not from_1904):
            return general(value)
        days, rest = divmod(round(value * _DAY), _DAY)
        if days < 60 and not from_1904:  # Excel counts a 29 February 1900
            days += 1
        date = (epoch + timedelta(days)).date().isoformat()
        return f"{date}T{clock(rest / _DAY)}" if rest else date

    return show


def _is_general(token: str) -> bool:
    return token[:2].lower() in ("ge", "g/")


def _literal(token: str) -> str:
    if token[0] == "[":
        return token[2:-1].partition("-")[0] if token[1:2] == "$" else ""
    if token[0] in "_*":  # padding
        return ""
    return token[1:] if token[0] == "\\" else token.strip('"')


class _Section:
    """The part of a format code that applies to positive numbers, to negative ones, or to zero."""

    def __init__(self, tokens: list[str]) -> None:
        places = [index for index, token in enumerate(tokens) if token in _DIGITS or _is_general(token)]
        start, end = (places[0], places[-1] + 1) if places else (len(tokens), len(tokens))
        start -= tokens[start - 1 : start] == ["."]
        if tokens[end : end + 1] == ["/"]:  # a fixed denominator, as in `# ?/16`
            while tokens[end + 1 : end + 2] and tokens[end + 1].isdigit():
                end += 1
            end += tokens[end] != "/"
        self._scale = 100.0 ** min(tokens.count("%"), 2)
        while places and tokens[end : end + 1] in ([","], ["."]):
            self._scale /= 1000 if tokens[end] == "," else 1
            end += 1
        self._before, self._after = "".join(map(_literal, tokens[:start])), "".join(map(_literal, tokens[end:]))
        body = tokens[start:end]
        exponent = next((index for index, token in enumerate(body) if token.lower() in ("e+", "e-")), len(body))
        point = body.index(".") if "." in body else exponent
        self._whole = [token for token in body[:point] if token != ","]
        self._width = max(1, self._whole.count("0"))
        self._decimals = body[point:exponent].count("0")
        self._grouped = "," in "".join(body[:point]).rstrip(",")
        self._denominator = 10 ** len(body[body.index("/") + 1 :][:4]) if "/" in body else 0
        self._words_only = not places
        self._scientific = exponent < len(body)
        self._masked = any(token not in _DIGITS and not _is_general(token) for token in self._whole)

    def show(self, value: float) -> str:
        words = self._before + self._after
        if self._words_only or (value == 0 and set(self._whole) == {"?"} and "-" in words):
            # A dash or a blank in place of a number would hide it.
            return words.strip() if any(map(str.isalnum, words)) else general(value)
        return (self._before + self._digits(value * self._scale) + self._after).strip()

    def _digits(self, value: float) -> str:
        if self._denominator:
            return self._fraction(value)
        exponent = ""
        if self._scientific and math.isfinite(value):
            text, _, power = f"{value:.14E}".partition("E")
            text, exponent = text.rstrip("0"), "E" + power
        else:
            text = general(value)
            if not text[-1].isdigit() or "E" in text:
                return text
        whole, _, decimals = text.partition(".")
        if self._masked:
            whole = self._fill_mask(whole)
        else:
            whole = f"{int(whole):,}" if self._grouped else whole.zfill(self._width)
        decimals = decimals.ljust(self._decimals, "0")
        return f"{whole}.{decimals}{exponent}" if decimals else whole + exponent

    def _fill_mask(self, digits: str) -> str:
        """Telephone numbers, postcodes and the like: `000-0000`."""
        text = ""
        for token in reversed(self._whole):
            if token in _DIGITS:
                text, digits = (digits[-1:] or ("0" if token == "0" else "")) + text, digits[:-1]
            else:
                text = _literal(token) + text
        return digits + text

    def _fraction(self, value: float) -> str:
        part = Fraction(value % 1).limit_denominator(self._denominator)
        if part.denominator == 1 or not math.isclose(part, value % 1, rel_tol=1e-12):
            return general(value)
        return f"{int(value)} {part}" if value >= 1 else str(part)
