"""How the OpenSearch index is laid out.

One join field makes each `build` the parent of its chunks. A document's record is a `head` whose parent is the live
build, so rewriting that one record replaces the whole document. Everything is routed by document, to one shard.
"""

from typing import Any

from docsluice.index import words
from docsluice.index.base import FORMAT_VERSION

Json = dict[str, Any]

HEAD: Json = {"term": {"relation": "head"}}
CHUNK: Json = {"term": {"relation": "chunk"}}
HAS_HEAD: Json = {"has_child": {"type": "head", "query": {"match_all": {}}}}
IN_LIVE_BUILD: Json = {"has_parent": {"parent_type": "build", "query": HAS_HEAD}}
LIVE: Json = {"bool": {"filter": [CHUNK, IN_LIVE_BUILD]}}
# Builds and heads have this. Lucene writes a text field a third faster if no entry of the index lacks it.
NO_TEXT: Json = {"content": ""}

_KEYWORD = {"type": "keyword", "ignore_above": 8191}
# LlamaIndex filters on `.keyword`. Without it, its "not equal" would let everything through.
_LABEL: Json = {**_KEYWORD, "fields": {"keyword": _KEYWORD}}
_TEXT = {"type": "text", "analyzer": "indexing", "search_analyzer": "searching"}
_TIMES = ("updated", "retry_at", "published_at", "pending_since")
# Mapped from the start, so that they fit however many keys upstream has used up.
_LABELS = (
    *("doc_id", "uri", "project", "kind", "headings", "sheet", "dump", "ocr", "missing"),
    *("card", "review", "refined", "embedding_model"),
)
_NUMBERS = ("chunk", "chunks", "page", "page_end", "row_start", "row_end", "table")


def write_alias(name: str) -> str:
    return f"{name}.all"


def aliases(name: str) -> Json:
    return {name: {"filter": LIVE, "is_write_index": False}, write_alias(name): {"is_write_index": True}}


def _analyzer(pairs: str, *char_filters: str) -> Json:
    return {
        "char_filter": ["word_breaks", *char_filters],
        "tokenizer": "standard",
        "filter": ["cjk_width", "lowercase", "asciifolding", pairs],
    }


def definition(shards: int, *, vectors: bool = False) -> Json:
    """`vectors` allows a neighbour graph, and needs the k-NN plug-in."""
    # The standard tokenizer leaves "API를" and whole Thai sentences as one word each.
    # The pattern opens with one range that spans these scripts, so that most other text costs one test a letter.
    hangul, other, latin = words.HANGUL, words.SOUTHEAST_ASIAN, "0-9A-Za-z"
    run_beside_latin = f"(?<![{hangul}].)(?<=[{hangul}])(?:(?<=[{latin}].)[{hangul}]*|[{hangul}]*+(?=[{latin}]))"
    breaks = f"[{other[0]}-{hangul[-1]}](?:{run_beside_latin}|(?<=[{other}]))"
    return {
        "settings": {
            "number_of_shards": shards,
            "auto_expand_replicas": "0-1",
            "refresh_interval": "1s",
            "mapping.total_fields.limit": 2000,  # two for each key of metadata
            # With vectors derived, not stored, one scroll makes every later get fail on OpenSearch 3.5.
            **({"knn": True, "knn.derived_source.enabled": False} if vectors else {}),
            "analysis": {
                "char_filter": {
                    "word_breaks": {"type": "pattern_replace", "pattern": breaks, "replacement": " $0 "},
                    "name_breaks": {"type": "pattern_replace", "pattern": "[._]", "replacement": " "},
                },
                "filter": {"pairs_and_letters": {"type": "cjk_bigram", "output_unigrams": True}},
                "analyzer": {
                    "indexing": _analyzer("pairs_and_letters"),
                    "searching": _analyzer("cjk_bigram"),
                    "indexing_names": _analyzer("pairs_and_letters", "name_breaks"),
                    "searching_names": _analyzer("cjk_bigram", "name_breaks"),
                },
            },
        },
        "mappings": {
            "_meta": {"docsluice_format": FORMAT_VERSION},
            "dynamic": False,
            "date_detection": False,
            # Upstream metadata has no schema. As keywords, 7 in one event and "seven" in the next both fit.
            "dynamic_templates": [
                {"objects": {"match_mapping_type": "object", "mapping": {"type": "flat_object"}}},
                {"values": {"match_mapping_type": "*", "mapping": _LABEL}},
            ],
            "properties": {
                "relation": {"type": "join", "relations": {"build": ["chunk", "head"]}},
                "id": _KEYWORD,
                "content": _TEXT,
                "metadata": {
                    "dynamic": True,
                    "properties": {
                        **dict.fromkeys(_LABELS, _LABEL),
                        **{field: {"type": "integer"} for field in _NUMBERS},
                        "file_name": {
                            **_KEYWORD,
                            "fields": {
                                "text": {**_TEXT, "analyzer": "indexing_names", "search_analyzer": "searching_names"},
                                "keyword": _KEYWORD,
                            },
                        },
                    },
                },
                "build": _KEYWORD,
                "batch": {"type": "integer"},
                "head": {
                    "properties": {
                        **dict.fromkeys(("doc_id", "state", "reason", "project"), _KEYWORD),
                        **{field: {"type": "double"} for field in _TIMES},
                    }
                },
                "record": {"type": "object", "enabled": False},
            },
        },
    }
