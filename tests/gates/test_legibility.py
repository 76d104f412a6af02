import base64
import codecs
import random
import re
import string
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.agents.examine import read_document
from docsluice.gates.legibility import judge_document, judge_text, parse_profile
from docsluice.gates.legibility_sample import Sample
from docsluice.schemas.document import Condition, Document, Paragraph, Part, ReadOptions
from docsluice.schemas.states import GateResult
from tests.corpus import CORPUS, labels, needs_corpus

ENGLISH = """The harbour office opens at seven and closes when the last ferry has left. Visitors who bring a vehicle
should book their crossing a week ahead, because the lower deck holds only forty cars. During winter storms the
captain may cancel any journey without warning, and tickets are then refunded in full. Children under twelve travel
free with an adult, while dogs must stay on a lead. Lost property is kept for three months behind the main desk.
"""
KOREAN = """항구 사무소는 아침 일곱 시에 문을 열고 마지막 배가 떠나면 닫습니다.
차량을 가져오는 손님은 일주일 전에 예약해야 합니다.
겨울철 폭풍이 불면 선장은 예고 없이 운항을 취소할 수 있으며, 이때 요금은 모두 돌려드립니다.
열두 살 미만 어린이는 보호자와 함께 무료로 탈 수 있고, 분실물은 안내소에서 석 달 동안 보관합니다.
"""
CHINESE = """港口办公室早上七点开门，最后一班渡轮离开后关闭。
携带车辆的旅客应提前一周预订，因为下层甲板只能停放四十辆汽车。
冬季遇到风暴时，船长可以随时取消航班，票款将全额退还。十二岁以下儿童在成人陪同下免费乘坐，失物在服务台保管三个月。
"""
RUSSIAN = """Контора порта открывается в семь утра и закрывается после ухода последнего парома. Пассажирам с автомобилем
следует заказывать место за неделю, потому что нижняя палуба вмещает только сорок машин. Во время зимних штормов
капитан может отменить любой рейс, и тогда стоимость билетов возвращается полностью.
"""
HINDI = """बंदरगाह का कार्यालय प्रतिदिन सुबह सात बजे खुलता है। जिन यात्रियों के पास गाड़ी है उन्हें टिकट एक सप्ताह पहले लेना चाहिए।
किसी भी दिन मौसम बिगड़ने पर यात्रा रद्द की जा सकती है और पूरा किराया लौटा दिया जाता है। विद्यार्थियों के लिए विशेष छूट मिलती है।
"""
ARABIC = """يفتح مكتب الميناء في الساعة السابعة ويغلق بعد مغادرة العبارة الأخيرة.
على كل مسافر يحمل سيارة أن يحجز الرحلة قبل أسبوع
لأن الطبقة السفلى صغيرة. عند العاصفة يمكن إلغاء أي رحلة وتعاد قيمة التذكرة كاملة إلى صاحبها مباشرة.
"""
OCR_NOISE = """qIfl<qGiQ tfR{t sfi-crqTrr rtqF "ffiu1 cqR{rq< vrFqrs el<t qfuGtfr firqFT ot {trqFRqs dqrfiT trr{qt
Tfr"ffr{ sqRt qrfiEqct ft<cq gTqfrr ffiqrE vt qfrF<tq{ csrT{ rqfrEtt srfuR ql fuqrQ nfiT cqtRrfq q{rfr ttqR<
firE{qcr arFq qsrTtff ffiG<r vqfrR crqtFqrs $tqf sfrqTqq ftrqE qtFr wqrfTtcs 6tfr rqGfr tqsRqff fqrTc rffiQ {qrt
"""


def drawn(first, last, count=400):
    rng = random.Random(0)
    return "".join(chr(rng.randint(first, last)) for _ in range(count))


def ciphertext(codec):
    return re.sub("[\0-\x1f\x7f-\x9f]", "", random.Random(0).randbytes(1200).decode(codec, "ignore"))


def moved(text, by):
    return "".join(chr(ord(character) + by) if character > " " else character for character in text)


def column(make, separator="\n"):
    rng = random.Random(0)
    return separator.join(make(rng) for _ in range(120))


def document(*texts, kind="page"):
    return Document([Part(kind, n, [Paragraph(text)]) for n, text in enumerate(texts, 1)], len(texts))


def failures(document, profile="default"):
    return {n: j.signal for n, j in judge_document(document, profile).items() if j.result is GateResult.FAILED}


SHUFFLED = str.maketrans(string.ascii_lowercase, "qwertyuiopasdfghjklzxcvbnm"[::-1])
GARBLED = {
    "control": ("control", "".join(chr(ord(c) % 18 + 14) if c.isalpha() else c for c in ENGLISH)),
    "control-rules": ("control", moved("+" + "-" * 60 + "+ and + or +\n", -29) * 6),
    "private-use": ("private_use", moved(ENGLISH, 0xF000)),
    "cid": ("glyph_names", re.sub(r"\S", lambda m: f"(cid:{ord(m[0])})", ENGLISH)),
    "glyph-names": ("glyph_names", re.sub(r"\S", lambda m: f"/uni{ord(m[0]):04X}", KOREAN)),
    "replacement": ("replaced", KOREAN.encode("cp949").decode("utf-8", "replace")),
    "question-marks": ("replaced", KOREAN.encode("ascii", "replace").decode()),
    "letters-lost": ("letters_lost", re.sub("[가-힣]", "", KOREAN * 3)),
    "utf8-as-1252": ("misdecoded", KOREAN.encode().decode("cp1252", "ignore")),
    "utf8-as-1251": ("misdecoded", RUSSIAN.encode().decode("cp1251", "replace")),
    "utf8-as-gbk": ("misdecoded", CHINESE.encode().decode("gbk", "ignore")),
    "cp949-as-gbk": ("misdecoded", KOREAN.encode("cp949").decode("gbk")),
    "cp949-as-latin1": ("accents_only", KOREAN.encode("cp949").decode("latin-1")),
    "1251-as-latin1": ("accents_only", RUSSIAN.encode("cp1251").decode("latin-1")),
    "soup": ("mixed_scripts", drawn(0x400, 0xE00)),
    "hanja": ("rare_cjk", drawn(0x4E00, 0x9FA5)),
    "hangul": ("rare_cjk", drawn(0xAC00, 0xD7A3)),
    "bytes-as-euc-kr": ("random_bytes", ciphertext("euc-kr")),
    "bytes-as-1251": ("jumbled", ciphertext("cp1251")),
    "bytes-as-utf16": ("rare_cjk", ciphertext("utf-16-le")),
    "rot13": ("shifted", codecs.encode(ENGLISH, "rot13")),
    "off-by-one": ("shifted", moved(ENGLISH, -1)),
    "glyph-ids": ("shifted", moved(ENGLISH, -29)),
    "cyrillic-as-ascii": ("shifted", re.sub("[А-я]", lambda m: chr(ord(m[0]) - 0x3D6), RUSSIAN)),
    "shuffled": ("swapped", ENGLISH.lower().translate(SHUFFLED)),
    "ocr": ("noise", OCR_NOISE),
    "drawing-order": ("misordered", re.sub("(.)ि", r"ि\1", HINDI)),
    "reversed": ("misordered", ARABIC[::-1]),
}
READABLE = {
    "upright-markup": " | ".join(
        "!" + "<br />".join(f"&nbsp;{letter}&nbsp;" for letter in name)
        for name in (
            "CheckBox",
            "ComboBox",
            "CommandButton",
            "CurrencyField",
            "DateField",
            "FixedLine",
            "GroupBox",
            "ImageControl",
        )
    ),
    "english": ENGLISH,
    "capitals": ENGLISH.upper(),
    "korean": KOREAN,
    "decomposed": unicodedata.normalize("NFD", KOREAN),
    "chinese": CHINESE,
    "russian": RUSSIAN,
    "hindi": HINDI,
    "arabic": ARABIC,
    "side-by-side": "\n".join([ENGLISH, KOREAN, CHINESE, RUSSIAN, HINDI, ARABIC]),
    "full-width": moved(ENGLISH, 0xFEE0),
    "hanja": "大韓民國의 領土는 韓半島와 그 附屬島嶼로 한다. 國軍은 國土防衛의 神聖한 義務를 遂行한다. " * 3,
    "herbs": "茯苓 芍药 蒺藜 薏苡仁 黄芪 菟丝子 葶苈子 茱萸 苁蓉 豨莶草 萆薢 蛤蚧 鳖甲 牡蛎 藿香 槟榔 荆芥 麝香 " * 2,
    "character-chart": "".join(map(chr, range(0x9A00, 0x9B00))),
    "latin1-chart": "".join(map(chr, range(0xA1, 0x100))),
    "bullets": "\n".join(f"\uf06c\uf0d8 {word}" for word in KOREAN.split()),
    "leaders": "\n".join(f"{word} {'�' * 40} {n}" for n, word in enumerate(KOREAN.split())),
    "control-leaders": "\n".join(f"\x01{word} {chr(8) * 40} {n}" for n, word in enumerate(KOREAN.split())),
    "formulas": "∂u/∂t = α∇²u + f(x,t), ∫₀^∞ e^(−λx)dx = 1/λ; σ² = Σ(xᵢ−μ)²/n ± 3×10⁻⁴ µm; ΔG = ΔH − TΔS\n" * 4,
    "chemistry": "NaCl KMnO4 FeSO4 MgCl2 CuSO4 AgNO3 ZnO PbI2 BaTiO3 LiFePO4 NaHCO3 CaF2 GaAs InP SiC TiO2 " * 3,
    "code": "for (int i = 0; i < nCnt; ++i) { pBuf[i] = pSrc->GetAt(i) ^ kMsk[i & 0x0f]; if (!pBuf[i]) brk(); }\n" * 5,
    "terminal-log": "\x1b[32mok\x1b[0m \x1b[1m1\x1b[0m\n" * 30,
    "checksums": column(lambda rng: rng.randbytes(32).hex()),
    "base64": column(lambda rng: base64.b64encode(rng.randbytes(57)).decode()),
    "keys": column(lambda rng: "".join(rng.choices(string.ascii_letters, k=rng.randint(8, 16))), " "),
    "abbreviations": column(lambda rng: "_".join("".join(rng.choices("BCDFGKLMNPRST", k=4)) for _ in "abc"), "\t"),
    "numbers": column(lambda rng: f"{rng.uniform(-1e5, 1e5):,.2f}\t.\t-\t{rng.random():.1%}"),
    "spaced-commas": column(lambda rng: " , ".join(str(rng.randrange(99)) for _ in range(rng.randint(2, 5)))),
    "unknown-cells": column(lambda rng: f"{rng.randrange(99)}\t???\t???"),
    "digits-are-not-letters": "\n".join(f"2010/11\tDyfed-Powys\t{n}{'ABCD'[n % 4]}\t{n * 7 % 300}" for n in range(150)),
}


@pytest.mark.parametrize(("name", "text"), GARBLED.values(), ids=GARBLED)
def test_garbled_text_fails_and_its_own_signal_sees_it(name, text):
    assert judge_text(text, "default").result is GateResult.FAILED
    signal = next(signal for signal in parse_profile("default").signals if signal.name == name)
    assert signal.measure(Sample(text)) >= signal.threshold


def test_every_signal_has_a_case():
    assert {name for name, _ in GARBLED.values()} == {signal.name for signal in parse_profile("default").signals}


@pytest.mark.parametrize("text", READABLE.values(), ids=READABLE)
def test_readable_text_passes_with_or_without_the_screen(text):
    assert judge_text(text, "default").result is GateResult.PASSED
    assert judge_text(text, "default,control=0.149").result is GateResult.PASSED


@pytest.mark.parametrize("text", ["", " \n" * 500, "표 3", "\uf06c\uf0d8", "Page 3 of 12, continued overleaf"])
def test_short_text_is_not_said_to_pass(text):
    assert judge_text(text, "default").result is GateResult.TOO_SHORT


@pytest.mark.parametrize("case", ["rot13", "hanja", "utf8-as-1252", "glyph-ids", "control", "cid", "private-use"])
@pytest.mark.parametrize("before", [20, 21, 22, 23])
def test_one_garbled_passage_fails_a_long_section_and_is_located(case, before):
    text = ENGLISH * before + GARBLED[case][1] + "\n" + KOREAN * 40
    judgement = judge_document(document(text, kind="section"), "default")[1]
    assert judgement.result is GateResult.FAILED
    assert abs(judgement.start - len(ENGLISH) * before) < 250
    assert re.search(r"from line \d+", judgement.signal)


def test_a_page_may_have_a_garbled_figure_but_not_garbled_text():
    figure = drawn(0xE000, 0xE100, 300) + "\n"
    assert failures(document(ENGLISH * 3 + figure + ENGLISH * 3, ENGLISH * 3 + figure * 5)).keys() == {2}


def test_garbled_rows_fail_a_long_sheet():
    rows = "1041\tharbour\t2024-05-01\n" * 20_000
    assert failures(document(rows, rows + GARBLED["utf8-as-1252"][1] * 30 + rows, kind="sheet")).keys() == {2}


def test_pages_too_short_to_judge_alone_are_judged_together():
    pages = [drawn(0x4E00, 0x9FA5)[at : at + 15] for at in range(0, 300, 15)]
    assert judge_text(pages[0], "default").result is GateResult.TOO_SHORT
    assert failures(document(*pages, "21", ENGLISH)).keys() == set(range(1, 21))
    assert not failures(document(*ENGLISH.split()))


def test_only_parts_that_were_read_are_judged():
    read = document(ENGLISH, "")
    read.parts[1].condition = Condition.SCANNED
    assert judge_document(read, "default").keys() == {1}


@pytest.mark.parametrize(
    ("text", "result"),
    [
        ("\ue000" * 199, GateResult.TOO_SHORT),
        ("\ue000" * 16 + "1" * 184, GateResult.FAILED),
        ("\u0378" * 16 + "1" * 184, GateResult.FAILED),
        ("\ue000" * 15 + "1" * 185, GateResult.PASSED),
        ("\ue000" * 120 + "가" * 40 + "a" * 40, GateResult.PASSED),
        ("\ue000" * 121 + "가" * 40 + "a" * 39, GateResult.FAILED),
        ("國" * 60 + "가" * 39 + "a" * 39 + "1" * 62, GateResult.FAILED),
        ("國" * 59 + "1" * 141, GateResult.PASSED),
        ("國" * 160 + "가" * 40, GateResult.PASSED),
        ("國" * 160 + "a" * 40, GateResult.PASSED),
        (CHINESE * 2, GateResult.FAILED),
        (GARBLED["rot13"][1], GateResult.PASSED),
    ],
    ids=range(12),
)
def test_the_ko_en_rule(text, result):
    assert judge_text(text, "ko-en").result is result


def test_thresholds_can_be_changed():
    assert judge_text(GARBLED["hanja"][1], "default, rare_cjk = off").result is GateResult.PASSED
    few_lost = ENGLISH.replace("w", "\ufffd").replace("y", "\ufffd")
    assert judge_text(few_lost, "default").result is GateResult.PASSED
    assert judge_text(few_lost, "default,replaced=0.02").result is GateResult.FAILED


@pytest.mark.parametrize(
    ("profile", "message"),
    [
        ("korean", "use default or ko-en"),
        ("default,hanja=0.5", "no signal 'hanja'"),
        *((f"default,noise{value}", "must be a number") for value in ["", "=0", "=1.5", "=nan", "=-1", "=a"]),
    ],
)
def test_a_bad_profile_is_explained(profile, message):
    with pytest.raises(ValueError, match=message):
        parse_profile(profile)


FRAGMENTS = st.sampled_from([text[:150] for _, text in GARBLED.values()] + [ENGLISH, "\ud800", "İ", "\n" * 400])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(max_size=200) | FRAGMENTS, max_size=8).map("".join))
def test_any_text_gets_a_judgement_and_stricter_never_passes_more(text):
    judgement = judge_text(text, "default")
    assert bool(judgement.signal) == (judgement.result is GateResult.FAILED)
    assert judgement.cause in {"", *(signal.meaning for signal in parse_profile("default").signals)}
    if judgement.result is GateResult.FAILED:
        assert judge_text(text, "default,jumbled=0.01").result is GateResult.FAILED
    assert all(0 <= signal.measure(Sample(text)) <= 1 for signal in parse_profile("default").signals)


@needs_corpus
def test_every_language_passes():
    paths = sorted((CORPUS / "languages").glob("*.txt"))
    results = {path.name: judge_text(path.read_text(encoding="utf-8"), "default").result for path in paths}
    assert results
    assert [name for name, result in results.items() if result is not GateResult.PASSED] == []


@needs_corpus
def test_real_pdfs_are_told_apart_by_their_text_alone():
    wrong = []
    for label in labels(CORPUS / "labels.jsonl"):
        if label["file"].endswith(".pdf") and label["expect"] in ("readable", "garbled"):
            _, read = read_document((CORPUS / label["file"]).read_bytes(), "a.pdf", ReadOptions())
            if bool(failures(read)) != (label["expect"] == "garbled"):
                wrong.append(label["file"])
    assert wrong == []
