"""What a sync takes, skips and deletes. The driver plays no part in that, so these run on the embedded one."""

import os
import shutil
import tempfile
import threading
import time
import unicodedata
from concurrent.futures import Future
from pathlib import Path

import pytest

from docsluice.agents import sources
from docsluice.schemas import uris
from docsluice.streams import embedded as embedded_driver
from docsluice.streams import scan
from docsluice.streams.pipeline import open_pipeline
from docsluice.streams.sync import Options, Sync
from docsluice.streams.sync_settle import Settling
from tests.samples import CIPHERTEXT, prose


class InProcess:
    """Stands in for the sandbox, whose processes would take most of these tests' time."""

    def __init__(self, _):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def submit(self, function, *arguments, slow):
        call = Future()
        call.set_result(function(*arguments))
        return call


class Share:
    def __init__(self, deployment):
        self.deployment, self.root, self.write = deployment, deployment.inbox, deployment.write
        deployment.values |= {"settle_seconds": 0, "allow": ""}

    def fill(self, *names):
        for name in names:
            self.write(name, prose(Path(name).stem))

    def sync(self, *roots, progress=lambda verdicts, _: verdicts, **options):
        settings = self.deployment.settings
        labels = {name: options.pop(name) for name in ("project", "metadata") if name in options}
        with open_pipeline(settings) as pipeline:
            return Sync(
                pipeline, settings, list(map(str, roots or [self.root])), Options(labels, **options), progress
            ).run()

    def names(self, doc_ids):
        return sorted(uris.readable(doc_id).removeprefix(f"{self.root}/") for doc_id in doc_ids)

    def live(self):
        return self.names(self.deployment.live())


@pytest.fixture
def share(embedded, monkeypatch):
    monkeypatch.setattr(embedded_driver, "Sandbox", InProcess)
    return Share(embedded)


def test_unchanged_files_are_not_opened(share, monkeypatch):
    share.fill("a.txt")
    share.write("b.txt", CIPHERTEXT)
    share.sync()
    opened = []
    monkeypatch.setattr(sources, "fetch", lambda uri, *_, **__: opened.append(uri))
    run = share.sync()
    assert (opened, run.sent) == ([], {})
    assert sorted((v.state, v.reason) for v in run.verdicts.values()) == [
        ("published", None),
        ("unreadable", "encrypted"),
    ]


def test_new_bytes_labels_or_settings_are_noticed(share):
    share.fill("a.txt")
    share.sync()
    before = (share.root / "a.txt").stat()
    uri = share.write("a.txt", prose("z"))
    os.utime(share.root / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))  # same size, same time
    share.sync()
    assert share.deployment.live() == {uri: [prose("z")]}
    assert share.sync(project="p").sent
    assert share.sync(project="p", metadata={"acl": ["x"]}).sent
    assert not share.sync(project="p", metadata={"acl": ["x"]}).sent
    share.deployment.values["chunk_size"] = 300
    assert share.sync(project="p", metadata={"acl": ["x"]}).sent


def test_a_fallback_is_tried_again(share, monkeypatch):
    def busy(*_, **__):
        raise sources.NotFetched(sources.Reason.SOURCE_UNAVAILABLE, "busy")

    share.fill("a.txt")
    with monkeypatch.context() as patch:
        patch.setattr(sources, "fetch", busy)
        assert [verdict.state for verdict in share.sync().verdicts.values()] == ["fallback"]
    assert [verdict.state for verdict in share.sync().verdicts.values()] == ["published"]


def test_what_is_left_out_is_counted(share, tmp_path):
    share.fill("a.TXT", "b.png", "c.zip", "README", "~$a.xlsx", ".DS_Store", "Thumbs.db", ".git/d.txt", "e.odp")
    (tmp_path / "secret.txt").write_text(prose("secret"))
    (share.root / "out.txt").symlink_to(tmp_path / "secret.txt")
    (share.root / "up").symlink_to(tmp_path)
    (share.root / "in.txt").symlink_to(share.root / "a.TXT")
    os.mkfifo(share.root / "pipe.txt")
    run = share.sync()
    assert share.names(run.verdicts) == ["a.TXT", "e.odp", "in.txt"]
    assert run.left_out == {
        ".png": 1,
        ".zip": 1,
        "of no known type": 1,
        "linked outside the folder": 2,
        "not a regular file": 1,
    }


def test_patterns_choose_and_never_delete(share):
    share.fill("a.txt", "b.md", "Drafts/c.txt", "x/초안.txt", "x/d.txt")
    share.sync()
    share.deployment.values |= {"include": "*.TXT", "exclude": f"drafts/, {unicodedata.normalize('NFD', '초안')}*"}
    assert share.names(share.sync().verdicts) == ["a.txt", "x/d.txt"]
    assert len(share.live()) == 5
    assert share.names(share.sync(share.root / "b.md").verdicts) == ["b.md"]


def test_subfolders_are_projects(share):
    share.fill("a.txt", "acme/b.txt", "acme/deep/c.txt", unicodedata.normalize("NFD", "한빛/d.txt"))
    run = share.sync(project="rest", subfolder_projects=True)
    assert sorted(verdict.project for verdict in run.verdicts.values()) == ["acme", "acme", "rest", "한빛"]


def test_either_spelling_of_a_name_is_one_document(share):
    decomposed = unicodedata.normalize("NFD", "계약/계약.txt")
    share.write(decomposed, prose("old"))
    share.sync()
    uri = share.write("계약/계약.txt", prose("new"))
    share.sync()
    assert share.deployment.live() == {uri: [prose("new")]}


def test_a_name_that_is_not_utf8(embedded):
    try:
        uri = embedded.write(os.fsdecode("계약/계약.txt".encode("cp949")), prose("a"))
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    [line] = embedded.lines("ingest", embedded.inbox, "--subfolder-projects")
    assert (line["uri"], line["state"]) == (uri, "published")
    assert "1 unchanged" in embedded.run("ingest", embedded.inbox, "--subfolder-projects").stdout


def test_only_a_scans_own_documents_under_its_root_are_deleted(share):
    share.fill("a/keep.txt", "a/gone.txt", "a/sub/gone.txt", "a/only/gone.txt", "ab/other.txt", "a/upstream.txt")
    share.sync()
    share.deployment.submit((share.root / "a/upstream.txt").as_uri())
    for name in ("a/gone.txt", "a/only/gone.txt", "ab/other.txt", "a/upstream.txt"):
        (share.root / name).unlink()
    shutil.rmtree(share.root / "a/sub")
    assert share.sync(share.root / "a").problems == []
    assert share.live() == ["a/keep.txt", "a/upstream.txt", "ab/other.txt"]
    assert not share.sync(share.root / "a").sent


@pytest.mark.parametrize("emptied", ["", "sub"])
def test_a_suddenly_empty_folder_needs_the_flag(share, emptied):
    share.fill("a.txt", "sub/b.txt", "sub/deep/c.txt")
    share.sync()
    shutil.rmtree(share.root / emptied)
    share.write(Path(emptied, ".DS_Store"), "")
    [problem] = share.sync().problems
    assert "--allow-empty" in problem
    assert len(share.live()) == 3
    assert share.sync(allow_empty=True).problems == []
    assert share.live() == (["a.txt"] if emptied else [])


def test_an_old_empty_folder_that_reappears_is_a_mount_point(share):
    share.fill("a.txt", "mount/b.txt")
    share.sync()
    (share.root / "mount/b.txt").unlink()
    os.utime(share.root / "mount", (0, 0))
    assert share.sync().problems
    assert len(share.live()) == 2


def test_stray_files_in_a_mount_point_delete_nothing(share):
    if not os.path.ismount("/dev/shm"):
        pytest.skip("needs a second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other:
        share.root.rmdir()
        share.root.symlink_to(other)
        share.fill("a.txt")
        share.sync()
    share.root.unlink()
    share.fill("stray.txt")
    assert "nothing is mounted" in share.sync().problems[0]
    assert share.live() == ["a.txt", "stray.txt"]


def test_an_unlistable_subfolder_deletes_nothing_and_blocks_nothing(share, monkeypatch):
    def scandir(path, real=os.scandir):
        if str(path).endswith("/locked/"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    share.fill("a.txt", "b.txt", "locked/c.txt")
    share.sync()
    (share.root / "b.txt").rename(share.root / "locked/b.txt")
    share.fill("d.txt")
    monkeypatch.setattr(os, "scandir", scandir)
    assert any("locked/: Permission denied" in problem for problem in share.sync().problems)
    assert share.live() == ["a.txt", "b.txt", "d.txt", "locked/c.txt"]


def test_moved_text_is_live_at_every_moment(share):
    def watching(verdicts, _):
        for verdict in verdicts:
            seen.append(share.live())
            yield verdict

    share.fill("in/a.txt", "in/b.txt")
    share.sync()
    (share.root / "in").rename(share.root / "out")
    (share.root / "in").mkdir()
    seen = []
    assert share.sync(progress=watching).problems == []
    assert all({Path(name).name for name in names} == {"a.txt", "b.txt"} for names in seen)
    assert seen[-1] == ["out/a.txt", "out/b.txt"]


def test_old_text_outlasts_a_move_of_its_unreadable_file(share):
    share.fill("one/a.txt")
    share.sync(subfolder_projects=True)
    share.write("one/a.txt", CIPHERTEXT)
    share.sync(subfolder_projects=True)
    (share.root / "one").rename(share.root / "two")
    for _ in range(2):
        assert share.sync(subfolder_projects=True).kept == 1
        with share.deployment.index() as index:
            assert [(chunk.content, chunk.metadata["project"]) for chunk in index.export()] == [(prose("a"), "two")]
    share.fill("two/a.txt")
    share.sync(subfolder_projects=True)
    assert share.live() == ["two/a.txt"]


def test_old_text_outlasts_a_move_that_encrypts_the_file_but_not_a_deletion(share):
    share.fill("a.txt", "b.txt")
    share.sync()
    (share.root / "a.txt").unlink()
    share.write("vault/a.txt", CIPHERTEXT)
    share.sync()
    assert share.live() == ["a.txt", "b.txt"]
    shutil.rmtree(share.root / "vault")
    share.sync()
    assert share.live() == ["b.txt"]


def test_an_unrelated_bad_file_keeps_no_deleted_text(share):
    share.fill("one/a.txt", "one/keep.txt")
    share.sync(subfolder_projects=True)
    share.write("one/a.txt", "")
    share.sync(subfolder_projects=True)
    (share.root / "one/a.txt").unlink()
    share.write("two/a.txt", "")
    share.sync(subfolder_projects=True)
    assert share.live() == ["one/keep.txt"]


def append_slowly(path, parts):
    def appending():
        for part in parts[1:]:
            time.sleep(0.02)
            with path.open("a") as file:
                file.write(part)

    path.write_text(parts[0])
    writer = threading.Thread(target=appending)
    writer.start()
    return writer


def test_a_file_being_copied_is_taken_whole_by_the_same_run(share):
    share.deployment.values["settle_seconds"] = 1
    text = prose("a", 8)
    writer = append_slowly(share.root / "a.txt", [text[start : start + 30] for start in range(0, len(text), 30)])
    share.sync()
    writer.join()
    assert list(share.deployment.live().values()) == [[text.replace("\n\n", "\n")]]


def test_a_file_that_changes_while_it_is_read_is_read_again(share):
    def rewriting(verdicts, _):
        yield from verdicts
        if share.deployment.live()[uri] == [prose("half")]:
            share.write("a.txt", prose("whole"))

    uri = share.write("a.txt", prose("half"))
    share.sync(progress=rewriting)
    assert share.deployment.live() == {uri: [prose("whole")]}


def test_a_file_that_never_rests_is_reported(share, monkeypatch):
    def sleep(_):
        with (share.root / "log.txt").open("a") as file:
            file.write("more")

    share.deployment.values["settle_seconds"] = 100
    monkeypatch.setattr("docsluice.streams.sync.PATIENCE", 0)
    monkeypatch.setattr(time, "sleep", sleep)
    share.fill("log.txt")
    run = share.sync()
    assert ([verdict.state for verdict in run.verdicts.values()], run.being_written) == (["pending"], 1)


def test_a_coarse_timestamp_is_waited_out(share):
    share.fill("a.txt")
    [found] = scan.list_root(str(share.root), share.deployment.settings).files.values()
    found.tick = 60
    assert list(Settling(glance=0, settle=0, patience=0).settled([found])) == []
    whole = os.stat_result((0,) * 10, {"st_mtime_ns": 4 * 10**9, "st_ctime_ns": 4 * 10**9})
    assert scan._local("a", "a", whole, "", 0).tick == 2


def test_a_run_without_labels_keeps_them(share):
    def labels():
        with share.deployment.index() as index:
            found = (chunk.metadata for chunk in index.export())
            return {each["file_name"]: (each["project"], each.get("acl")) for each in found}

    share.fill("same.txt", "changed.txt", "moved.txt", "locked.txt")
    share.sync(project="p", metadata={"acl": ["x"]})
    share.write("locked.txt", CIPHERTEXT)
    share.sync(project="p", metadata={"acl": ["x"]})
    share.write("changed.txt", prose("other"))
    (share.root / "moved.txt").rename(share.root / "renamed.txt")
    shutil.copyfile(share.root / "locked.txt", share.write("sub/locked.txt", "").removeprefix("file://"))
    (share.root / "locked.txt").unlink()
    share.sync()
    assert labels() == dict.fromkeys(["same.txt", "changed.txt", "renamed.txt", "locked.txt"], ("p", ["x"]))
    assert not share.sync().sent
    share.sync(metadata={})
    assert labels()["same.txt"] == ("p", None)
