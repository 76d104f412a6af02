"""What a customer is told about a file, in English and Korean."""

import re
from typing import Literal, NamedTuple

from docsluice.schemas.states import Reason

Language = Literal["en", "ko"]


class Wording(NamedTuple):
    problem: str
    send: str


class Headings(NamedTuple):
    title: str
    request: str
    nothing: str
    columns: tuple[str, str, str, str]
    project: str


HEADINGS: dict[Language, Headings] = {
    "en": Headings(
        "Files to send again",
        "We could not read these files in full. Please send each one again, under the same name.",
        "No file needs to be sent again.",
        ("File", "Problem", "What to send instead", "Since"),
        "Project",
    ),
    "ko": Headings(
        "파일 재송부 요청 목록",
        "아래 파일은 내용의 전부 또는 일부를 읽을 수 없었습니다. 같은 파일명으로 다시 보내 주시기 바랍니다.",
        "다시 보내 주실 파일이 없습니다.",
        ("파일", "사유", "요청 사항", "최초 확인일"),
        "프로젝트",
    ),
}
_KOREAN_PARTS = {"page": "페이지", "sheet": "시트", "slide": "슬라이드", "section": "구역"}
_PLACE = re.compile(rf"({'|'.join(_KOREAN_PARTS)})s? (\d+(?:(?:-|, )\d+)*(?: \(\".*?(?:\"|and more)\))?)")


def explain(reason: Reason, missing: str, language: Language) -> Wording | None:
    """None where another copy of the file would not help. `missing` is such as "pages 2, 5-7"."""
    match reason:
        case Reason.ENCRYPTED:
            english = (
                "The file is locked by a password or by document security (DRM).",
                "A copy with the password or DRM removed.",
            )
            korean = "암호 또는 문서보안(DRM)이 적용되어 있습니다.", "암호나 DRM을 해제한 사본을 보내 주세요."
        case Reason.HEADER_MISMATCH:
            english = (
                "The contents are not what the file's extension says. Security software may have locked it.",
                "A copy saved again from the program that made it, with any DRM removed.",
            )
            korean = (
                "파일 내용이 확장자와 맞지 않습니다. 보안 프로그램으로 암호화되었을 수 있습니다.",
                "DRM이 있다면 해제하고, 작성한 프로그램에서 다시 저장해 보내 주세요.",
            )
        case Reason.GARBLED:
            english = (
                "The text comes out as meaningless characters.",
                "The original document, unlocked, or a copy whose text can be copied and pasted.",
            )
            korean = (
                "글자가 깨져 내용을 읽을 수 없습니다.",
                "보안을 해제한 원본 문서나, 글자를 복사해 붙여 넣을 수 있는 사본을 보내 주세요.",
            )
        case Reason.CORRUPT:
            english = "The file is damaged or was cut short.", "A fresh copy. Please check that it opens."
            korean = "파일이 손상되었거나 일부만 전송되었습니다.", "파일이 열리는지 확인한 뒤 다시 보내 주세요."
        case Reason.NO_TEXT:
            english = (
                "No text could be read: the file is empty or holds only pictures.",
                "The original document, or a clear scan with searchable text.",
            )
            korean = (
                "읽을 수 있는 글자가 없습니다. 빈 파일이거나 이미지만 들어 있습니다.",
                "원본 문서나, 문자 인식(OCR)을 적용한 선명한 스캔본을 보내 주세요.",
            )
        case Reason.UNSUPPORTED:
            english = "We cannot read this type of file.", "A copy saved as PDF, DOCX, XLSX, PPTX or HWPX."
            korean = "지원하지 않는 파일 형식입니다.", "PDF, DOCX, XLSX, PPTX, HWPX 중 하나로 저장해 보내 주세요."
        case Reason.TOO_LARGE:
            english = "The file is too large or too complex to read.", "The same content, split into smaller files."
            korean = "파일이 너무 크거나 복잡해 읽을 수 없습니다.", "여러 개의 작은 파일로 나누어 보내 주세요."
        case Reason.INCOMPLETE:
            places = list(_PLACE.finditer(missing))
            named = "; ".join(place[0] for place in places)
            in_korean = "; ".join(f"{_KOREAN_PARTS[place[1]]} {place[2]}" for place in places)
            english = (
                f"Part of the file could not be read{named and f': {named}'}.",
                "The original document, or a copy in which those parts are searchable text.",
            )
            korean = (
                f"일부 내용을 읽을 수 없습니다{in_korean and f'({in_korean})'}.",
                "원본 문서나, 해당 부분의 글자를 검색할 수 있는 사본을 보내 주세요.",
            )
        case (
            Reason.CHUNK_FAILED
            | Reason.DEADLINE
            | Reason.SOURCE_UNAVAILABLE
            | Reason.INTERRUPTED
            | Reason.NOT_ALLOWED
            | Reason.REVIEW_BLOCKED
            | Reason.REVIEW_UNKNOWN
            | Reason.REPEATED_FAILURE
            | Reason.REJECTED
        ):
            return None
    return Wording(*{"en": english, "ko": korean}[language])
