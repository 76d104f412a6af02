"""Labelled files: our own cases, and a larger corpus that is not part of the repository."""

import json
import os
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
CASE_LABELS = CASES.with_suffix(".jsonl")
CORPUS = Path(os.environ.get("TEST_CORPUS", Path(__file__).parents[2] / "shared" / "corpus"))
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="no labelled corpus: set TEST_CORPUS to its folder")


def labels(path=CASE_LABELS):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
