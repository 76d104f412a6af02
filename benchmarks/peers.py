"""Installs each peer in an environment of its own, outside the checkout, and times it file by file."""

import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import measure
from tests.servers import installed, run

PROGRAMS = Path(__file__).with_name("peer_programs")
VERSIONS = {"xberg": "1.3.9", "anydoc": "0.2.4", "Tika": "4.2.0", "Unstructured": "0.27.35", "MarkItDown": "0.1.9"}
REQUIREMENTS = {
    "xberg": ["xberg=={}", "aiokafka", "opensearch-py", "orjson"],
    "anydoc": ["firecrawl-anydoc=={}"],
    "Unstructured": ["unstructured[csv,docx,md,pdf,pptx,xlsx]=={}"],
    "MarkItDown": ["markitdown[docx,pdf,pptx,xls,xlsx]=={}"],
}
TIKA_POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>benchmark</groupId><artifactId>tika</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.tika</groupId><artifactId>tika-core</artifactId><version>{0}</version></dependency>
<dependency><groupId>org.apache.tika</groupId><artifactId>tika-parsers-standard-package</artifactId>
<version>{0}</version><type>pom</type></dependency>
</dependencies></project>"""


def home(peer: str) -> Path:
    def install(folder: Path) -> None:
        print(f"installing {peer} in {folder}", file=sys.stderr)
        if peer == "Tika":
            (folder / "pom.xml").write_text(TIKA_POM.format(VERSIONS[peer]))
            run("mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs", cwd=folder)
            return
        wanted = [requirement.format(VERSIONS[peer]) for requirement in REQUIREMENTS[peer]]
        run("uv", "venv", "-q", "--python", sys.executable, "venv", cwd=folder)
        run("uv", "pip", "install", "-q", "--python", "venv/bin/python", *wanted, cwd=folder)
        if peer == "Unstructured":
            _add_spacy_model(folder)

    return installed(f"benchmark-{peer.lower()}-{VERSIONS[peer]}", install)


def _add_spacy_model(folder: Path) -> None:
    """Or Unstructured would download it while it is being timed."""
    model = ["-c", "conda-forge", "spacy-model-en_core_web_sm=3.8.0", "--no-deps"]
    run("micromamba", "create", "-y", "-q", "--always-copy", "-p", folder / "model", *model)
    [packages] = folder.glob("venv/lib/python*/site-packages")
    for part in folder.glob("model/en_core_web_sm*"):
        shutil.copytree(part, packages / part.name, dirs_exist_ok=True)


def python(peer: str) -> Path:
    return home(peer) / "venv/bin/python"


def seconds_by_file(peer: str, files: Sequence[Path], warm_up: Sequence[Path]) -> dict[Path, float]:
    """For the files from which the peer got text: CPU time, or for Tika wall time. Warming up is not counted."""
    if peer == "Tika":
        command = [shutil.which("java"), "-cp", home(peer) / "libs/*", PROGRAMS / "TikaTimes.java"]
    else:
        command = [python(peer), PROGRAMS / "extract.py", peer]
    # With no PATH, no peer can find Tesseract or LibreOffice.
    output = measure.run(*command, *warm_up, "--", *files, env=os.environ | {"PATH": "/nonexistent"}).output
    rows = (line.split() for line in output.decode(errors="replace").splitlines() if line.startswith("timed "))
    return {files[int(position)]: float(seconds) for _, position, seconds in rows}
