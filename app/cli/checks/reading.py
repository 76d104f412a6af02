"""What reading needs on this machine: the folders, reader processes and Tesseract."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from docsluice.agents import s3
from docsluice.agents.sandbox import Sandbox
from docsluice.cli.checks import Finding, Result
from docsluice.readers import ocr
from docsluice.schemas import uris
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable

S3_SECONDS = 15


def check(settings: Settings) -> Iterator[Finding]:
    yield _data(settings)
    if not settings.allowed and settings.kafka:
        mend = "Set DOCSLUICE_ALLOW to the folders and s3:// prefixes that hold the documents."
        yield Finding("allow", Result.FAILED, "a worker may read nothing", mend)
    elif not settings.allowed:
        yield Finding("allow", Result.OFF, "not set, so a command reads the files that it is given")
    for entry in settings.allowed:
        yield _bucket(entry, settings) if entry.startswith(s3.SCHEME) else _folder(entry)
    yield _readers(settings)
    yield _ocr(settings)


def _data(settings: Settings) -> Finding:
    folder = Path(settings.data).absolute()
    try:
        tempfile.TemporaryFile(dir=next(each for each in (folder, *folder.parents) if each.exists())).close()
    except OSError as error:
        mend = "Set DOCSLUICE_DATA to a folder that this user may write to."
        return Finding("data", Result.FAILED, f"cannot write to {folder}: {error.strerror}", mend)
    return Finding("data", Result.OK, f"{folder} is writable")


def _folder(entry: str) -> Finding:
    if "://" in entry and not uris.is_local(entry):
        return Finding("allow", Result.FAILED, f"{entry} cannot be read", "Give a folder or an s3:// prefix.")
    path = os.path.realpath(uris.local_path(entry) if uris.is_local(entry) else entry)
    try:
        with os.scandir(path) as names:
            empty = next(names, None) is None
    except OSError as error:
        mend = "Mount it at the same path wherever files are sent or read, and let this user read it."
        return Finding("allow", Result.FAILED, f"{path}: {error.strerror}", mend)
    if empty:
        return Finding("allow", Result.WARNING, f"{path} is empty", "If it is a mount point, mount it.")
    return Finding("allow", Result.OK, f"{path} is readable")


def _bucket(entry: str, settings: Settings) -> Finding:
    """Asks for a key that is not there, as listing a large bucket takes minutes."""
    mend = "Check the bucket's name and policy, DOCSLUICE_S3_ENDPOINT and the AWS_* variables."
    try:
        s3.read(f"{entry.rstrip('/')}/.docsluice-doctor", settings.s3_endpoint, 1, S3_SECONDS)
    except (s3.Refused, Unavailable, SetupError) as error:
        if str(error) != "NoSuchKey":
            return Finding("allow", Result.FAILED, f"{entry}: {error}", mend)
    return Finding("allow", Result.OK, f"{entry} is readable")


def _readers(settings: Settings) -> Finding:
    try:
        with Sandbox(settings) as sandbox:
            sandbox.submit(int).result()
    except SetupError as error:
        return Finding("readers", Result.FAILED, str(error), "See docs/settings.md.")
    except (Unavailable, OSError) as error:
        return Finding("readers", Result.FAILED, str(error), "In a container, /tmp and /dev/shm must be writable.")
    return Finding("readers", Result.OK, f"a process starts; {sandbox.width} at a time will read")


def _ocr(settings: Settings) -> Finding:
    if settings.ocr == "off":
        return Finding("ocr", Result.OFF, "switched off, so scanned pages are not read")
    if not (setup := ocr.setup(settings.read_options)):
        mend = "Install it with your languages, say `apt install tesseract-ocr tesseract-ocr-kor`."
        return Finding("ocr", Result.WARNING, "Tesseract is not installed, so scanned pages are not read", mend)
    usable = setup.rpartition(" ")[2].split("+")
    if absent := [name for name in settings.ocr_languages.split("+") if name and name not in usable]:
        packages = " ".join(f"tesseract-ocr-{name.replace('_', '-')}" for name in absent)
        mend = f"`apt install {packages}`, or change DOCSLUICE_OCR_LANGUAGES."
        return Finding("ocr", Result.FAILED, f"Tesseract lacks {'+'.join(absent)}", mend)
    return Finding("ocr", Result.OK, setup)
