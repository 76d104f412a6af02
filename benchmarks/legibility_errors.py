"""Error rates of the legibility gate on a Debian system's own text, and on garbling made from it.

    python benchmarks/legibility_errors.py [--half tuning] [--show 3]

Files are split in two by a hash of their names. Thresholds are set on the tuning half only; the docs report the other.
"""

import argparse
import base64
import gettext
import gzip
import random
import re
import string
import sysconfig
import uuid
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from docsluice.gates.legibility import judge_text
from docsluice.schemas.states import GateResult

PAGE = 2000
TRIALS = 300
rng = random.Random(1)


def in_half(paths: Iterable[Path], half: str) -> list[Path]:
    return sorted(path for path in paths if zlib.crc32(path.name.encode()) % 2 == (half != "tuning"))


def catalogues(half: str) -> dict[str, list[str]]:
    texts = defaultdict(list)
    for path in in_half(Path("/usr/share/locale").glob("*/LC_MESSAGES/*.mo"), half):
        try:
            with path.open("rb") as file:
                messages = gettext.GNUTranslations(file)._catalog
        except (ValueError, IndexError):  # a header that gettext can't parse
            continue
        texts[path.parts[-3]].append("\n".join(text for key, text in messages.items() if key))
    return texts


def files(folder: str, pattern: str, half: str, limit: int) -> Iterator[str]:
    paths = in_half((path for path in Path(folder).glob(pattern) if path.is_file()), half)
    for path in rng.sample(paths, min(limit, len(paths))):
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        yield data.decode(errors="ignore")


def pages(texts: Iterable[str]) -> list[str]:
    return [text[at : at + PAGE] for text in texts for at in range(0, min(len(text), 10 * PAGE), PAGE)]


def made_up_lists() -> Iterator[str]:
    def key(alphabet: str, length: int) -> str:
        return "".join(rng.choices(alphabet, k=length))

    makers: list[Callable[[], str]] = [
        lambda: rng.randbytes(32).hex(),
        lambda: base64.b64encode(rng.randbytes(57)).decode(),
        lambda: str(uuid.UUID(bytes=rng.randbytes(16))),
        lambda: key(string.ascii_letters + string.digits, 11),
        lambda: key(string.ascii_letters + string.digits, rng.randint(8, 16)),
        lambda: key(string.ascii_lowercase, 8),
        lambda: "_".join(key(string.ascii_uppercase, rng.randint(2, 5)) for _ in range(3)),
        lambda: key("acgt", 10),
        lambda: f"{rng.uniform(-1e6, 1e6):,.2f}",
    ]
    for make in makers:
        for separator in "\n\t " * 10:
            yield separator.join(make() for _ in range(250))[:PAGE]


def misread(written: str, read: str, errors: str = "replace") -> Callable[[str], str]:
    return lambda text: text.encode(written, "replace").decode(read, errors)


def ciphertext(codec: str) -> Callable[[str], str]:
    # Control characters are left out, as XML would, since they alone would give it away.
    return lambda text: re.sub("[\0-\x1f\x7f-\x9f]", "", rng.randbytes(3 * len(text)).decode(codec, "ignore"))


def remap(letters: str, rearrange: Callable[[str], str]) -> Callable[[str], str]:
    def garble(text: str) -> str:
        others = rearrange(letters)
        return text.translate(str.maketrans(letters + letters.upper(), others + others.upper()))

    return garble


def turn(letters: str) -> str:
    by = rng.randrange(1, len(letters))
    return letters[by:] + letters[:by]


def shuffle(letters: str) -> str:
    return "".join(rng.sample(letters, len(letters)))


def offset(text: str) -> str:
    by = rng.choice([-31, -29, -3, -1, 1, 2, 5, 29, 0xF000])
    return "".join(chr(ord(character) + by) if character > " " else character for character in text)


def random_from(first: int, last: int) -> Callable[[str], str]:
    return lambda text: re.sub(r"[^\W\d]", lambda _: chr(rng.randint(first, last)), text)


LATIN = ["de", "fr", "es", "fi", "id", "it", "nl", "sv", "pl", "tr"]
RUSSIAN = "абвгдежзийклмнопрстуфхцчшщъыьэюя"
CODECS = ["utf-16-le", "utf-8", "cp1252", "cp1251", "cp1256", "cp874", "cp437", "koi8-r", "mac-roman"]
CODECS += ["cp949", "euc-kr", "gbk", "gb2312", "big5", "cp932"]
GARBLINGS: dict[str, list[tuple[list[str], Callable[[str], str]]]] = {
    "ciphertext in 15 codecs": [(["de"], ciphertext(codec)) for codec in CODECS],
    "random Han, Hangul or private use": [
        (["ko", "zh_CN"], random_from(*span)) for span in [(0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0xE000, 0xF8FF)]
    ],
    "glyph numbers": [(LATIN, lambda text: re.sub(r"\S", lambda m: f"(cid:{ord(m[0]) - 29})", text))],
    "letters replaced by ? or U+FFFD": [
        (["ko", "ru", "ja"], misread("ascii", "ascii")),
        (["ko"], misread("cp949", "utf-8")),
        (["ru"], misread("cp1251", "utf-8")),
    ],
    "letters dropped": [(["ko", "ru"], lambda text: re.sub(r"[^\W\d]", "", text))],
    "UTF-8 misread": [
        (["ko", "ja", "zh_CN", "ru", "el", "vi"], misread("utf-8", codec))
        for codec in ["latin-1", "cp1252", "cp1251", "mac-roman", "cp437", "gbk", "cp932", "cp949"]
    ],
    "legacy encoding read as Latin-1": [
        ([language], misread(codec, "latin-1"))
        for language, codec in {"ko": "cp949", "zh_CN": "gbk", "ja": "cp932", "ru": "cp1251", "el": "cp1253"}.items()
    ],
    "one legacy encoding read as another": [
        (["ko"], misread("cp949", "gbk")),
        (["zh_CN"], misread("gbk", "cp949")),
        (["zh_CN"], misread("gbk", "big5")),
        (["zh_TW"], misread("big5", "gbk")),
        (["ja"], misread("cp932", "gbk")),
        (["ru"], misread("koi8-r", "cp1251")),
        (["ru"], misread("cp1251", "koi8-r")),
        (["ru"], misread("cp866", "cp1251")),
    ],
    "alphabet rotated": [(LATIN, remap(string.ascii_lowercase, turn)), (["ru", "bg"], remap(RUSSIAN, turn))],
    "code points shifted": [(LATIN, offset)],
    "alphabet shuffled": [(LATIN, remap(string.ascii_lowercase, shuffle)), (["ru", "bg"], remap(RUSSIAN, shuffle))],
    "Indic vowel signs in drawing order": [
        (
            ["hi", "mr", "bn_IN", "bn", "ta"],
            lambda text: re.sub("(.)([\u093f\u09bf\u09c7\u0bc6-\u0bc8])", r"\2\1", text),
        )
    ],
    "Arabic or Hebrew reversed": [(["ar", "he"], lambda text: text[::-1])],
}


def refused(text: str) -> bool:
    return judge_text(text, "default").result is GateResult.FAILED


def false_refusals(name: str, texts: list[str], show: int) -> None:
    wrong = [text for text in texts if refused(text)]
    print(f"| {name} | {len(texts):,} | {len(wrong)} |")
    for text in rng.sample(wrong, min(show, len(wrong))):
        judgement = judge_text(text, "default")
        print(f"    {judgement.signal}: {text[judgement.start :][:300]!r}")


def prose(texts: list[str]) -> str:
    """Sentences, without the option names and placeholders that fill a program's messages."""
    lines = (line for text in texts for line in text.split("\n"))
    kept = [line for line in lines if len(line.encode()) > 45 and not re.search("[-%_=<$]|[A-Z]{2}|  ", line)]
    # Where the language has its own script, untranslated lines are left out.
    translated = [line for line in kept if not re.search("[a-z]{3}", line)]
    return "\n".join(translated if len(translated) > len(kept) / 5 else kept)


def catch_rate(kind: str, size: int, inside: bool, sources: dict[str, str], show: int) -> str:
    caught = 0
    for trial in range(TRIALS):
        languages, garble = GARBLINGS[kind][trial % len(GARBLINGS[kind])]
        source = sources[rng.choice([language for language in languages if len(sources.get(language, "")) > PAGE])]
        at = rng.randrange(len(source) - PAGE)
        garbled = garble(source[at : at + size])[:size]
        around = source[: rng.randrange(PAGE, 3 * PAGE)] if inside else ""
        if refused(f"{around}\n{garbled}\n{around}".strip("\n")):
            caught += 1
        elif show and size == PAGE:
            show -= 1
            print(f"    missed: {garbled[:150]!r}")
    return f"{caught / TRIALS:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--half", choices=["tuning", "held-out"], default="held-out")
    parser.add_argument("--show", type=int, default=0, help="examples of each kind of error to print")
    args = parser.parse_args()
    by_language = catalogues(args.half)
    print("| Readable text | Pages | Refused |\n| --- | --- | --- |")
    for name, texts in {
        f"Message catalogues, {len(by_language)} locales": chain.from_iterable(by_language.values()),
        "Manual pages, as troff source": files("/usr/share/man", "**/*.gz", args.half, 1500),
        "C headers": files("/usr/include", "**/*.h", args.half, 1000),
        "Python source": files(sysconfig.get_path("stdlib"), "*.py", args.half, 500),
        "Checksums, keys, codes and numbers (generated)": made_up_lists(),
    }.items():
        false_refusals(name, pages(texts), args.show)
    sources = {language: prose(texts) for language, texts in by_language.items()}
    print("\n| Garbling | 150 characters | 500 | 2,000 | 500 inside a long text |\n| --- | --- | --- | --- | --- |")
    for kind in GARBLINGS:
        trials = [(150, False), (500, False), (PAGE, False), (500, True)]
        print(f"| {kind} | {' | '.join(catch_rate(kind, *trial, sources, args.show) for trial in trials)} |")


if __name__ == "__main__":
    main()
