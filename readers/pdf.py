"""PDF files, page by page."""

import pypdfium2 as pdfium

from docsluice.schemas.document import Condition, Document, Paragraph, Part, ReadOptions
from docsluice.schemas.states import Reason, Unreadable


def read(data: bytes, options: ReadOptions) -> Document:
    try:
        pdf = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY):
            raise Unreadable(Reason.ENCRYPTED, "the PDF needs a password") from None
        raise Unreadable(Reason.CORRUPT, "the PDF's structure is damaged") from None
    parts = []
    for number, page in enumerate(pdf, 1):
        text = page.get_textpage().get_text_range().replace("\r\n", "\n").replace("\ufffe", "").strip()
        parts.append(
            Part("page", number, [Paragraph(text)]) if text else Part("page", number, condition=Condition.BLANK)
        )
        page.close()
    return Document(parts, len(pdf))
