"""Listing the files under the folders and S3 prefixes that a person names. No file is opened."""

import os
import re
import stat
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote_from_bytes

from msgspec import Struct

from docsluice.agents import s3
from docsluice.schemas import uris
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, UsageError
from docsluice.streams.scan_patterns import Patterns, is_junk

# A stamp reads "scan1 SIZE MODIFIED CHANGED MOUNT". Only documents that carry one are ever deleted by a scan.
# MODIFIED (the ETag, on S3) survives a move; CHANGED cannot be set back; MOUNT is the depth of the file's mount point.
STAMP = "scan1 "
MAX_URI = 8000
SECOND = 10**9


class Found(Struct, gc=False):
    doc_id: str
    uri: str
    stamp: str
    subfolder: str = ""  # the first folder below the root
    changed: float = 0  # when it was last written; 0 for an object, which appears whole
    tick: float = 0  # how long it may be written again without its stamp changing


@dataclass
class Listing:
    """One look at one root. Folders are given as the beginning of their files' doc_ids."""

    root: str  # empty for a single file
    files: dict[str, Found] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)  # files and folders that are there, and not taken
    occupied: set[str] = field(default_factory=set)  # folders with a file somewhere below them
    left_out: Counter[str] = field(default_factory=Counter)
    unlistable: list[str] = field(default_factory=list)

    def add(self, found: Found) -> None:
        if len(found.uri) > MAX_URI:
            self.left_out["with too long a path"] += 1
            return
        if twin := self.files.get(found.doc_id):
            self.left_out["older of two spellings of a name"] += 1
            found = max(twin, found, key=_written)
        self.files[found.doc_id] = found

    def leave_out(self, identity: str, why: str) -> None:
        self.passed_over.add(identity)
        self.left_out[why] += 1


class Missing(UsageError):
    def __init__(self, path: str) -> None:
        super().__init__(f"no such file or folder: {path}")
        self.path = path


def files(paths: Iterable[str], settings: Settings | None = None) -> list[Path]:
    """The local documents that a scan would take."""
    patterns = Patterns(settings.include, settings.exclude) if settings else Patterns()
    found: dict[Path, None] = {}
    for listing in (_list_local(path, patterns) for path in paths):
        if listing.unlistable:
            raise SetupError(listing.unlistable[0])
        found |= dict.fromkeys(sorted(Path(uris.local_path(file.uri)) for file in listing.files.values()))
    return list(found)


def doc_id(path: Path | str) -> str:
    """macOS decomposes Hangul in file names. Either spelling is the same document."""
    return _uri(unicodedata.normalize("NFC", str(path)))


def list_root(name: str, settings: Settings) -> Listing:
    patterns = Patterns(settings.include, settings.exclude)
    if name.startswith(s3.SCHEME):
        return _list_bucket(name.rstrip("/"), patterns, settings.s3_endpoint)
    if "://" in name and not name.startswith("file:"):
        raise UsageError(f"cannot scan {name}: give a file, a folder or s3://bucket/prefix")
    return _list_local(uris.local_path(name) if name.startswith("file://") else name, patterns)


def look_again(found: Found) -> Found | None:
    """A local file as it is now, if it is still there."""
    try:
        status = os.stat(uris.local_path(found.uri))
    except OSError:
        return None
    return _local(found.doc_id, found.uri, status, found.subfolder, _mount_of(found.stamp))


def is_scanned(stamp: str) -> bool:
    return bool(re.fullmatch(rf"{STAMP}\d+ \S* -?\d+ \d+", stamp))


def size_of(stamp: str) -> str:
    return stamp.split(" ")[1]


def changed_ns(stamp: str) -> int:
    return int(stamp.split(" ")[3])


def likeness(stamp: str) -> str:
    """What a move leaves as it was."""
    return stamp.rsplit(" ", 2)[0]


def lost_mount(identity: str, stamp: str) -> str | None:
    """The folder where the file's file system was mounted, if it is not mounted there now."""
    if not (depth := _mount_of(stamp)):
        return None
    folder = uris.local_path("/".join(identity.split("/")[: 3 + depth]))
    spellings = {folder, unicodedata.normalize("NFD", folder)}
    return None if any(os.path.isdir(each) and _mount_depth(each) == depth for each in spellings) else folder


def _mount_of(stamp: str) -> int:
    return int(stamp.rpartition(" ")[2])


def _mount_depth(folder: str) -> int:
    device = os.stat(folder).st_dev
    while folder != "/" and os.stat(parent := os.path.dirname(folder)).st_dev == device:
        folder = parent
    return folder.rstrip("/").count("/")


def _written(found: Found) -> tuple[int, str]:
    return int(found.stamp.split(" ")[2 if found.changed else 3]), found.uri


def _escaped(name: str) -> str:
    return quote_from_bytes(os.fsencode(name))


def _uri(path: str) -> str:
    return f"file://{_escaped(path)}"


def _local(identity: str, uri: str, status: os.stat_result, subfolder: str, mount: int) -> Found:
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    stamp = f"{STAMP}{status.st_size} {modified} {changed} {mount}"
    tick = 0.02 if changed % SECOND else 2  # FAT and some shares keep whole or even seconds
    return Found(identity, uri, stamp, subfolder, max(modified, changed, 1) / SECOND, tick)


def _list_local(name: str, patterns: Patterns) -> Listing:
    if not name:  # it would stand for the current folder
        raise UsageError("a path is empty")
    root = os.path.abspath(name)
    try:
        status = os.stat(root)
    except (FileNotFoundError, NotADirectoryError):
        raise Missing(root) from None
    if not stat.S_ISDIR(status.st_mode):
        found = _local(doc_id(root), _uri(root), status, "", _mount_depth(os.path.dirname(root)))
        return Listing("", {found.doc_id: found})
    base = f"{root.rstrip('/')}/"
    listing = Listing(doc_id(base))
    real_root = Path(os.path.realpath(root))
    waiting = [("", status.st_dev, _mount_depth(root))]
    while waiting:
        folder, device, mount = waiting.pop()
        try:
            if (own := os.stat(base + folder).st_dev) != device:
                device, mount = own, (base + folder).count("/") - 1
            subfolders = _list_folder(listing, base, folder, mount, real_root, patterns)
        except OSError as error:
            listing.unlistable.append(f"cannot list {base}{folder}: {error.strerror}")
        else:
            waiting += [(subfolder, device, mount) for subfolder in sorted(subfolders, reverse=True)]
    return listing


def _list_folder(
    listing: Listing, base: str, folder: str, mount: int, real_root: Path, patterns: Patterns
) -> list[str]:
    """Add the folder's own files, and return the subfolders to go into."""
    folder_uri, folder_id, subfolder = _uri(base + folder), doc_id(base + folder), folder.partition("/")[0]
    subfolders, occupied = [], False
    with os.scandir(base + folder) as entries:
        for entry in entries:
            name = entry.name
            escaped, composed = _escaped(name), unicodedata.normalize("NFC", name)
            identity = folder_id + (escaped if composed == name else _escaped(composed))
            if is_junk(name):
                listing.passed_over.add(identity)
                continue
            if entry.is_dir(follow_symlinks=False):
                if patterns.enters(f"{folder}{name}/"):
                    subfolders.append(f"{folder}{name}/")
                    continue
                listing.leave_out(identity, "excluded folder")
            elif entry.is_symlink() and not Path(os.path.realpath(entry.path)).is_relative_to(real_root):
                listing.leave_out(identity, "linked outside the folder")
            elif entry.is_symlink() and os.path.isdir(entry.path):
                listing.leave_out(identity, "linked folder")  # its files are found under its own name
            elif entry.is_symlink() and not os.path.exists(entry.path):
                listing.left_out["broken link"] += 1
            elif why := patterns.why_not(folder, name) if entry.is_file() else "not a regular file":
                listing.leave_out(identity, why)
            else:
                try:
                    listing.add(_local(identity, folder_uri + escaped, entry.stat(), subfolder, mount))
                except FileNotFoundError:
                    continue
            occupied = True
    while occupied and folder_id not in listing.occupied and folder_id.startswith(listing.root):
        listing.occupied.add(folder_id)
        folder_id = parent(folder_id)
    return subfolders


def parent(identity: str) -> str:
    return identity[: identity.rindex("/", 0, -1) + 1]


def _list_bucket(root: str, patterns: Patterns, endpoint: str) -> Listing:
    if root == s3.SCHEME.rstrip("/"):
        raise UsageError("name a bucket: s3://bucket/prefix")
    listing = Listing(unicodedata.normalize("NFC", f"{root}/"))
    try:
        objects = s3.objects(root, endpoint)
    except s3.Refused as refusal:
        raise SetupError(f"cannot list {root}: {refusal}") from None
    for entry in objects:
        uri = s3.SCHEME + entry["name"]
        identity = unicodedata.normalize("NFC", uri)
        tag = entry["ETag"].strip('"').replace(" ", "")[:150]
        stamp = f"{STAMP}{entry['size']} {tag} {int(entry['LastModified'].timestamp())} 0"
        if uri == root:
            return Listing("", {identity: Found(identity, uri, stamp)})
        *folders, name = uri[len(root) + 1 :].split("/")
        if any(map(is_junk, (*folders, name))):
            listing.passed_over.add(identity)
        elif why := patterns.why_not("".join(f"{folder}/" for folder in folders), name):
            listing.leave_out(identity, why)
        else:
            listing.add(Found(identity, uri, stamp, folders[0] if folders else ""))
    return listing
