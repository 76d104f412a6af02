"""What a Word paragraph's style and list make of it: a heading level and a label."""

import re
from typing import NamedTuple

from docsluice.readers import numbering
from docsluice.readers.layout import BULLET
from docsluice.readers.numbering import Level, Numbering
from docsluice.readers.package import NAME, Element, attribute, whole_number

NUMBER_FORMATS = {
    "decimalZero": "01",
    "lowerRoman": "i",
    "upperRoman": "I",
    "lowerLetter": numbering.LOWER,
    "upperLetter": numbering.UPPER,
    "decimalEnclosedCircle": numbering.CIRCLED,
    "ganada": numbering.GANADA,
    "chosung": numbering.CONSONANTS,
    "koreanDigital": numbering.SINO_KOREAN,
    "chineseCounting": numbering.HANJA,
    "chineseCountingThousand": numbering.HANJA,
    "japaneseCounting": numbering.HANJA,
    "taiwaneseCountingThousand": numbering.HANJA,
    "russianLower": "абвгдежзиклмнопрстуфхцчшщыэюя",
}
BODY_TEXT = 9  # the outline level that is none


class Style(NamedTuple):
    level: int = 0
    list_id: str = ""
    depth: int = 0


def value(parent: Element, path: str) -> str:
    return attribute(parent.find(path), "val")


class Styles:
    def __init__(self, styles: Element | None, lists: Element | None) -> None:
        self._definitions = _by_id(styles, "style", "styleId")
        self._styles: dict[str, Style] = {}
        self._lists = _by_id(lists, "num", "numId")
        self._abstract = _by_id(lists, "abstractNum", "abstractNumId")
        self._numberings: dict[str, Numbering] = {}
        self._levels: dict[str, dict[int, Level]] = {}

    def apply(self, properties: Element, style: Style | None = None) -> Style:
        """The style that a `pPr` element gives."""
        style = style or Style()
        for setting in properties:
            match NAME[setting.tag]:
                case "pStyle":
                    style = self._named(attribute(setting, "val"))
                case "outlineLvl":
                    level = whole_number(attribute(setting, "val"), BODY_TEXT)
                    style = style._replace(level=level + 1 if level < BODY_TEXT else 0)
                case "numPr":
                    given = {NAME[child.tag]: attribute(child, "val") for child in setting}
                    depth = whole_number(given.get("ilvl"), style.depth)
                    style = Style(style.level, given.get("numId", style.list_id), depth)
                case _:
                    pass
        return style

    def next_label(self, style: Style) -> str:
        definition = self._lists.get(style.list_id)
        if definition is None:
            return ""
        # Lists made from one abstract definition count on together, unless one says where it starts.
        shared = self._numberings.setdefault(value(definition, "{*}abstractNumId"), Numbering({}))
        if style.list_id not in self._levels:
            self._levels[style.list_id] = self._read_levels(definition, shared)
        shared.levels = self._levels[style.list_id]
        return shared.next_label(style.depth)

    def _named(self, name: str) -> Style:
        if name not in self._styles:
            style = self._styles[name] = Style()  # ends a circle of styles based on each other
            definition = self._definitions.get(name)
            title = name
            if definition is not None:
                style = self._named(value(definition, "{*}basedOn"))
                title = value(definition, "{*}name")
                for properties in definition.iterchildren("{*}pPr"):
                    style = self.apply(properties, style)
            if built_in := re.fullmatch(r"heading ?([1-9])|title", title.lower()):
                style = style._replace(level=int(built_in[1] or 1))
            self._styles[name] = style
        return self._styles[name]

    def _read_levels(self, definition: Element, shared: Numbering) -> dict[int, Level]:
        abstract = self._abstract.get(value(definition, "{*}abstractNumId"), definition)
        if (linked := self._definitions.get(value(abstract, "{*}numStyleLink"))) is not None:
            source = self._lists.get(value(linked, ".//{*}numId"), definition)
            abstract = self._abstract.get(value(source, "{*}abstractNumId"), abstract)
        levels = {}
        for element in (*abstract.iter("{*}lvl"), *definition.iter("{*}lvl")):
            given = {NAME[child.tag]: attribute(child, "val") for child in element}
            shape = given.get("numFmt", "")
            template = {"bullet": BULLET, "none": ""}.get(shape, given.get("lvlText", ""))
            level = Level(template, NUMBER_FORMATS.get(shape, "1"), whole_number(given.get("start"), 0))
            levels[whole_number(attribute(element, "ilvl"), 0)] = level
        for override in definition.iterchildren("{*}lvlOverride"):
            depth = whole_number(attribute(override, "ilvl"), 0)
            if (start := value(override, "{*}startOverride")) and depth in levels:
                levels[depth] = levels[depth]._replace(start=whole_number(start, 1))
                shared.counts.pop(depth, None)
        return levels


def _by_id(root: Element | None, tag: str, key: str) -> dict[str, Element]:
    return {} if root is None else {attribute(child, key): child for child in root.iterchildren("{*}" + tag)}
