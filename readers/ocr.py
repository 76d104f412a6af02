"""OCR with Tesseract. Cheap to import: the page renderer is loaded only when a page needs it."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from docsluice.schemas.document import Block, Paragraph, Part, ReadOptions

PAGE_SECONDS = 120.0  # for each run of Tesseract; a page of A4 takes a few
DPI = 300
MAX_SIDE = 7000  # pixels
MIN_CONFIDENCE = 80  # Tesseract's own, out of 100. The wrong script gives 40 or less.
MIN_CHARACTERS_PER_WRITING = 0.5  # fewer, and it skipped lines that it couldn't read
MAX_LANGUAGES = 3  # each one more slows it down and adds look-alike letters

_FIND_COLUMNS, _ONE_COLUMN = "3", "4"  # page segmentation modes
_KOREAN = re.compile("[가-힣]{2}")

# Tesseract's names for scripts, and the languages to try for each.
_LANGUAGES_BY_SCRIPT = {
    "Korean": "kor",
    "Hangul": "kor",
    "Japanese": "jpn",
    "Han": "chi_sim chi_tra jpn",
    "Latin": "deu fra spa por ita vie",
    "Cyrillic": "rus ukr bul",
    "Arabic": "ara fas urd",
    "Hebrew": "heb",
    "Greek": "ell",
    "Thai": "tha",
    "Devanagari": "hin mar",
    "Bengali": "ben",
    "Tamil": "tam",
}


class Failure(NamedTuple):
    cause: str


@cache
def setup(options: ReadOptions) -> str:
    """Tesseract's version and the languages that it may use; "" when OCR is off or Tesseract is absent."""
    if options.ocr == "off" or not _installed():
        return ""
    version = _ask("--version").partition("\n")[0]
    usable = [name for name in options.ocr_languages.split("+") if name in _installed()]
    return f"{version} {'+'.join(usable or _installed())}"


def recognise(data: bytes, numbers: Iterable[int], options: ReadOptions) -> Iterator[tuple[int, Part | Failure]]:
    """Reads these pages of a PDF from their pictures."""
    from pypdfium2 import PdfiumError

    from docsluice.readers.pdf import opened
    from docsluice.readers.pdf_annotations import annotations

    absent = [name for name in options.ocr_languages.split("+") if name and name not in _installed()]
    with opened(data) as pdf:
        for number in numbers:
            if absent:  # Tesseract would carry on with the others
                yield number, Failure(f"Tesseract lacks the language data {'+'.join(absent)}")
                continue
            try:
                with closing(pdf[number - 1]) as page:
                    blocks = _read_page(page, options.ocr_languages)
                    if isinstance(blocks, list):
                        blocks += annotations(page.raw, pdf.formenv)
            except (PdfiumError, MemoryError):
                blocks = Failure("the page could not be drawn")
            except subprocess.TimeoutExpired:
                blocks = Failure(f"Tesseract took more than {PAGE_SECONDS:g} s")
            except (subprocess.CalledProcessError, OSError):
                blocks = Failure("Tesseract stopped with an error")
            yield number, blocks if isinstance(blocks, Failure) else Part("page", number, blocks, ocr=True)


@cache
def _installed() -> tuple[str, ...]:
    return tuple(sorted(_ask("--list-langs").splitlines()[1:])) if shutil.which("tesseract") else ()


def _ask(flag: str) -> str:
    return subprocess.run(["tesseract", flag], capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


def _choose(preferred: Iterable[str]) -> str:
    """English comes last: it is found in documents of any language, but the first one named weighs most."""
    others = [name for name in preferred if name in _installed() and name not in ("eng", "osd", "equ")]
    return "+".join(others[: MAX_LANGUAGES - 1] + ["eng"] * ("eng" in _installed()))


def _read_page(page: Any, languages: str) -> list[Block] | Failure:
    from docsluice.readers.pdf_picture import writing_on

    writing = writing_on(page)
    picture = _picture(page, 0)
    few = len(set(_installed()) - {"osd"}) <= MAX_LANGUAGES
    first = languages or _choose(_installed() if few else ())
    result = _attempt(picture, first, writing) if languages or few or "osd" not in _installed() else None
    if isinstance(result, list) or (result and "osd" not in _installed()):
        return result
    # The page may lie on its side, or be in one script of many.
    report = _tesseract(picture, "stdout", "--psm", "0", "-l", "osd", check=False)
    facts = dict(re.findall(r"(?m)^(Rotate|Script): (\w+)", report))
    rotation = int(facts.get("Rotate", 0))
    second = first if languages or few else _choose(_LANGUAGES_BY_SCRIPT.get(facts.get("Script", ""), "").split())
    if result and not rotation:
        return result
    return _attempt(_picture(page, rotation) if rotation else picture, second, writing)


def _picture(page: Any, rotation: int) -> bytes:
    from docsluice.readers.pdf_picture import render

    pixels = render(page, min(DPI / 72, MAX_SIDE / max(page.get_size())), rotation)
    return b"P5 %d %d 255\n" % pixels.shape[::-1] + pixels.tobytes()


def _attempt(picture: bytes, languages: str, writing: int) -> list[Block] | Failure:
    """Tesseract's search for columns takes stretches of Korean for vertical text, and loses them."""
    others = "+".join(name for name in languages.split("+") if name != "kor")
    if others == languages:
        return _recognise(picture, languages, _FIND_COLUMNS, writing)
    result = _recognise(picture, languages, _ONE_COLUMN, writing)
    if others and isinstance(result, list):
        text = Part("page", 0, result).text()
        if not _KOREAN.search(text):
            in_columns = _recognise(picture, others, _FIND_COLUMNS, writing)
            return in_columns if isinstance(in_columns, list) else result
    return result


def _recognise(picture: bytes, languages: str, layout: str, writing: int) -> list[Block] | Failure:
    with TemporaryDirectory() as folder:
        base = Path(folder, "page")
        # Only the plain text has Korean word spacing, and only the table has confidences.
        settings = ["preserve_interword_spaces=1", "tessedit_create_txt=1", "tessedit_create_tsv=1"]
        flags = [word for setting in settings for word in ("-c", setting)]
        _tesseract(picture, str(base), "-l", languages, "--psm", layout, *flags)
        text = base.with_suffix(".txt").read_text("utf-8", "replace")
        table = base.with_suffix(".tsv").read_text("utf-8", "replace")
    rows = (line.split("\t") for line in table.split("\n")[1:])
    words = [(float(row[10]), len(row[11].strip())) for row in rows if len(row) == 12]
    characters = sum(length for _, length in words)
    if not characters:
        return Failure("Tesseract found no text")
    confidence = sum(score * length for score, length in words) / characters
    if confidence < MIN_CONFIDENCE:
        return Failure(f"low confidence with the languages {languages}")
    if characters < MIN_CHARACTERS_PER_WRITING * writing:
        return Failure(f"much of the writing was not recognised with the languages {languages}")
    paragraphs = (re.sub(" +", " ", paragraph).strip() for paragraph in re.split(r"\n\s*\n", text))
    return [Paragraph(paragraph) for paragraph in paragraphs if paragraph]


def _tesseract(picture: bytes, output: str, *arguments: str, check: bool = True) -> str:
    return subprocess.run(
        ["tesseract", "stdin", output, "--dpi", str(DPI), *arguments],
        input=picture,
        capture_output=True,
        timeout=PAGE_SECONDS,
        check=check,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},  # files already run side by side
    ).stdout.decode("utf-8", "replace")
