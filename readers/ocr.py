"""OCR with Tesseract. Cheap to import: the page renderer is loaded only when a page needs it."""

import shutil
import subprocess
from functools import cache

from docsluice.schemas.document import ReadOptions


@cache
def setup(options: ReadOptions) -> str:
    """Tesseract's version and the languages in use; "" when OCR is off or Tesseract is absent."""
    if options.ocr == "off" or not shutil.which("tesseract"):
        return ""
    version = subprocess.run(["tesseract", "--version"], capture_output=True, text=True).stdout.partition("\n")[0]
    return f"{version} {options.ocr_languages}"
