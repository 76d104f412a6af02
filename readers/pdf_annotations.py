"""Text that lies over a page and not in it: filled-in form fields, notes and text boxes."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2.raw as raw

from docsluice.schemas.document import Paragraph

_WITHOUT_TEXT = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)  # a popup repeats its parent
_WITHOUT_VALUE = (raw.FPDF_FORMFIELD_PUSHBUTTON, raw.FPDF_FORMFIELD_SIGNATURE)
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def annotations(page: Any, form: Any) -> list[Paragraph]:
    return [Paragraph(text) for text in dict.fromkeys(_texts(page, form)) if text]


def wide_string(getter: Callable[..., int], *arguments: Any) -> str:
    size = getter(*arguments, None, 0)
    if size <= 2:
        return ""
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return "\n".join(bytes(buffer)[:-2].decode("utf-16-le", "replace").splitlines()).strip()


def _texts(page: Any, form: Any) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind not in _WITHOUT_TEXT and not raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
            if kind == raw.FPDF_ANNOT_WIDGET:
                yield _field(annotation, form)
            else:
                yield wide_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        raw.FPDFPage_CloseAnnot(annotation)


def _field(widget: Any, form: Any) -> str:
    kind = raw.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
    if kind < 0:  # a tool that copies pages often leaves the document's list of fields behind
        value, label = (wide_string(raw.FPDFAnnot_GetStringValue, widget, key) for key in (b"V", b"T"))
        secret = False
    else:
        value = wide_string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
        label = value and (
            wide_string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
            or wide_string(raw.FPDFAnnot_GetFormFieldName, form, widget)
        )
        secret = bool(raw.FPDFAnnot_GetFormFieldFlags(form, widget) & raw.FPDF_FORMFLAG_TEXT_PASSWORD)
    if not value or secret or kind in _WITHOUT_VALUE or (value == "Off" and (kind in _TICKED or kind < 0)):
        return ""
    return f"{label}: {value}" if label else value
