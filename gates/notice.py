"""Recognises a rights-management wrapper: a valid file whose only text says that the real one is locked away."""

import re

from docsluice.schemas.document import Document, Grid

MAX_NOTICE_CHARACTERS = 700
MAX_NOTICE_PARTS = 3  # a new workbook's empty sheets come along

# A notice speaks of the very file it stands in, names the protection, and tells the reader what they lack.
# A memo about DRM does one or two of these.
_ITSELF = (
    r"\b(this|the)\s+(pdf\s+)?(document|file|pdf|workbook|presentation|message|content)\b.{0,40}?"
    r"\b(protected|encrypted|restricted|secured)\b"
    r"|\bthis\s+is\s+a\s+(protected|secured?|encrypted)\b|\bpermission\s+(for|to)\s+this\s+\w+\s+is\b"
    r"|(이|본|해당)\s*(PDF\s*)?(문서|파일|통합\s*문서|프레젠테이션).{0,60}?(보호|암호화|제한|보안\s*문서)"
    r"|この\s*(PDF\s*)?(ドキュメント|文書|ファイル).{0,60}?(保護|暗号化|制限)"
    r"|[此本该該]\s*(PDF\s*)?(文档|文件|文檔|檔案).{0,60}?(保护|保護|加密|限制)"
    r"|\b(dieses|diese|ce|este|questo)\s+(pdf.)?(do[ck]ument|datei|fichier|archivo|arquivo|file).{0,60}?"
    r"(geschützt|protégé|protegid|protett)"
)
_PROTECTION = (
    r"rights\s+management|information\s+protection|purview|(?<![a-z])(irm|drm|rms)(?![a-z])|restricted\s+permission"
    r"|livecycle|policy\s+server|fileopen|locklizard|seclore|fasoo|markany|softcamp|문서\s*보안|권한\s*관리"
)
_REMEDY = (
    r"reader|viewer|plug-?in|client|version\s+of|download|install|to\s+(open|view|read)|can\s+(open|view|read)"
    r"|뷰어|리더|설치|열려면|보려면|열람하려면|열\s*수|リーダー|ビューア|開く|阅读器|查看|檢視|lecteur|lector|lettore|leitor"
)


def is_notice(document: Document) -> bool:
    if len(document.parts) > MAX_NOTICE_PARTS or sum(len(part.blocks) for part in document.parts) > 20:
        return False
    grids = (block for part in document.parts for block in part.blocks if isinstance(block, Grid))
    if any(len(grid.rows) > MAX_NOTICE_CHARACTERS for grid in grids):
        return False
    text = " ".join(part.text() for part in document.parts)
    return len(text) <= MAX_NOTICE_CHARACTERS and all(
        re.search(pattern, text, re.IGNORECASE | re.DOTALL) for pattern in (_PROTECTION, _ITSELF, _REMEDY)
    )
