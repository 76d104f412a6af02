"""The header gate: what a file is, judged by its bytes before any parser runs."""

import re

from docsluice.gates.signatures import text_sample, what_it_is
from docsluice.schemas.document import Format
from docsluice.schemas.states import Reason, Unreadable

WORKBOOKS = frozenset({Format.XLSX, Format.XLSB, Format.XLS, Format.ODS})
TEXT_DOCUMENTS = frozenset({Format.DOCX, Format.DOC, Format.ODT, Format.RTF})

# What each extension may hold.
FAMILIES: dict[str, frozenset[Format]] = {
    extension: frozenset(formats)
    for extensions, formats in {
        "xlsx xlsm xlsb xltx xltm ods ots": WORKBOOKS,
        "xls xlt csv tsv": {*WORKBOOKS, Format.CSV, Format.HTML},
        "pdf": {Format.PDF},
        "hwp hwpx hwt": {Format.HWP, Format.HWP3, Format.HWPX},
        "docx docm dotx dotm odt ott rtf": TEXT_DOCUMENTS,
        "doc dot": {*TEXT_DOCUMENTS, Format.HTML},
        "pptx pptm ppsx potx ppt pps": {Format.PPTX, Format.PPT},
        "html htm xhtml mht mhtml": {Format.HTML},
        "md markdown": {Format.MARKDOWN},
        "txt": {Format.TEXT, Format.RTF},
    }.items()
    for extension in extensions.split()
}
EXTENSIONS = frozenset(FAMILIES)

DRM_MARKERS = {
    b"\x9b DRMONE": "Fasoo",
    b"SCDSA": "SoftCamp",
    b"<DOCUMENT SAFER": "MarkAny",
    b"<## NASCA": "NASCA",
    b".pfile": "Microsoft Purview",
}

# An OLE compound file is what Office wrote until 2007, and still wraps its encrypted files in.
OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
BARE_WORKSHEETS = (
    b"\x09\x00\x04\x00",
    b"\x09\x02\x06\x00",
    b"\x09\x04\x06\x00",
    b"\x09\x08\x08\x00",
    b"\x09\x08\x10\x00",
)
ERROR_TITLE = (
    rb"<title>\s*(?:(?:log|sign) ?in|error|access denied|%b"
    rb"|[45]\d\d\W{1,3}(?:not found|forbidden|unauthorized|bad \w+|internal server error|service [\w ]{1,30}))\s*<"
) % "로그인".encode()


def identify(data: bytes, name: str) -> Format:
    """The format to read `data` as. Raises `Unreadable` unless it is one that the name's extension allows."""
    stem, dot, extension = name.rpartition("/")[2].lower().rpartition(".")
    if dot and extension in ("pfile", "ptxt", "ppdf") and stem:
        refuse_wrapped(data)
    if not dot:
        raise Unreadable(Reason.UNSUPPORTED, "the file name has no extension")
    if extension not in FAMILIES:
        raise Unreadable(Reason.UNSUPPORTED, f"there is no reader for .{extension[:20]} files")
    refuse_wrapped(data)
    kind = _binary_format(data, extension) or _text_format(data, extension)
    if kind not in FAMILIES[extension]:
        raise _mismatch(extension, f"a file of type {kind.upper()}")
    return kind


def refuse_wrapped(data: bytes) -> None:
    """The checks that hold for every format, a plug-in's included."""
    if not data:
        raise Unreadable(Reason.NO_TEXT, "the file is empty")
    for marker, product in DRM_MARKERS.items():
        if data.startswith(marker):
            raise Unreadable(Reason.ENCRYPTED, f"the file is locked by {product} DRM")


def _binary_format(data: bytes, extension: str) -> Format | None:
    if extension == "pdf" and b"%PDF" in data[:1024] and not data.startswith((b"PK\x03\x04", OLE)):
        return Format.PDF
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08")):
        from docsluice.gates.containers import zip_format

        return zip_format(data, extension)
    if data.startswith(OLE):
        from docsluice.gates.containers import ole_format

        return ole_format(data, extension, may_be_workbook=Format.XLSX in FAMILIES[extension])
    if data.startswith(b"HWP Document File V3"):
        if data[126:128] != b"\0\0":
            raise Unreadable(Reason.ENCRYPTED, "the file needs a password")
        return Format.HWP3
    if data.startswith(b"HWP Document File V"):
        raise Unreadable(Reason.UNSUPPORTED, "the file is older than HWP 3; save it again as HWP or HWPX")
    if data.startswith(BARE_WORKSHEETS) and extension == "xls":
        return Format.XLS
    if re.match(rb"%PDF-\d\.\d\s*[\r\n%]", data):
        return Format.PDF
    if re.match(rb"(?:\xef\xbb\xbf)?\s{0,64}\{\\rtf", data):
        return Format.RTF
    return None


def _text_format(data: bytes, extension: str) -> Format:
    sample = text_sample(data)
    if sample is None:
        raise _mismatch(extension, what_it_is(data))
    family = FAMILIES[extension]
    for kind in (Format.TEXT, Format.MARKDOWN):
        if kind in family:
            return kind
    if family == {Format.HTML}:
        return Format.HTML
    start = sample.lstrip("\ufeff \t\r\n").lower()
    if re.match(
        r"<[!?]|</?(?:html|head|meta|body|table|style|script|link|title|div|p|h\d|br|center|font)[\s/>]", start
    ):
        return _markup_format(data, start, extension)
    if re.match(r"(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,12}?mime-version:", start) and Format.HTML in family:
        return Format.HTML
    if extension in ("csv", "tsv"):
        if re.match(r'\{\s*"[^"]*"\s*:', start):
            raise _mismatch(extension, "JSON, perhaps from a failed download")
        return Format.CSV
    if Format.CSV in family and not start.startswith(("{", "<", "id;p")) and re.search(r"[\t,;|]", start):
        return Format.CSV
    if start.startswith("<") and re.search(r"<(?:html|table)\b", start):
        return _markup_format(data, start, extension)
    raise _mismatch(extension, "plain text")


def _markup_format(data: bytes, start: str, extension: str) -> Format:
    """Web systems export markup under the names of office files. So does a download that met a login page."""
    family = FAMILIES[extension]
    if re.search(r"<(?:\w+:)?workbook\b", start) and "<html" not in start:
        return Format.XLS
    if "<hwpml" in start and Format.HWPX in family:
        raise Unreadable(Reason.UNSUPPORTED, "the file is HWPML; save it again as HWP or HWPX")
    if re.search(r"<w:worddocument\b|<pkg:package\b", start) and "<html" not in start and Format.DOC in family:
        raise Unreadable(Reason.UNSUPPORTED, "the file is a Word XML document; save it again as .docx")
    if start.startswith("<?xml") and not re.search(r"<(?:html|table)\b", start):
        raise _mismatch(extension, "XML")
    if Format.HTML not in family:
        raise _mismatch(extension, "a web page, perhaps from a failed download")
    page = data[: 1 << 20].replace(b"\0", b"").lower()
    if re.search(rb"<input\b[^<>]{0,500}type\s*=\s*[\"']?password", page):
        raise _mismatch(extension, "a login page, perhaps from a failed download")
    if re.search(ERROR_TITLE, page):
        raise _mismatch(extension, "a web server's login or error page, from a failed download")
    if Format.CSV in family and b"<table" not in page:
        if b"<frameset" in page:
            raise Unreadable(Reason.UNSUPPORTED, "the workbook was saved as a web page, with its sheets in other files")
        raise _mismatch(extension, "a web page with no table, perhaps from a failed download")
    return Format.HTML


def _mismatch(extension: str, content: str) -> Unreadable:
    return Unreadable(Reason.HEADER_MISMATCH, f"the file is named .{extension} but holds {content}")
