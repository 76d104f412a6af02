"""Zip archives and OLE compound files, built in memory."""

import io
import struct
import zipfile

END, FREE = 0xFFFFFFFE, 0xFFFFFFFF


def zipped(members, base=None):
    """`members` replace those of the archive `base`; None removes one."""
    if base:
        archive = zipfile.ZipFile(io.BytesIO(base))
        members = {name: archive.read(name) for name in archive.namelist()} | members
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)
    return buffer.getvalue()


def compound(streams):
    """Streams by path, at most one storage deep. Each is padded with zeros to 4,096 bytes."""
    table, body = [0xFFFFFFFD], b""

    def store(content):
        nonlocal body
        content += bytes(-len(content) % 512)
        first = len(table)
        table.extend([*range(first + 1, first + len(content) // 512), END])
        body += content
        return first

    entries = {"": {"name": "Root Entry", "kind": 5}}

    def add(path, **entry):
        parent, _, name = path.rpartition("/")
        if parent not in entries:
            add(parent, kind=1)
        entries[path] = entry | {"name": name, "right": entries[parent].get("child", FREE)}
        entries[parent]["child"] = len(entries) - 1

    for path, content in streams.items():
        content = content.ljust(4096, b"\0")
        add(path, kind=2, start=store(content), size=len(content))
    directory = b""
    for entry in entries.values():
        name = entry["name"].encode("utf-16-le")
        links = FREE, entry.get("right", FREE), entry.get("child", FREE)
        place = entry.get("start", END), entry.get("size", 0)
        directory += struct.pack("<64sHBB3I36xIQ", name, len(name) + 2, entry["kind"], 1, *links, *place)
    first = store(directory)
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H10x9I", 0x3E, 3, 0xFFFE, 9, 6, 1, first, 0, 4096, END, 0, END, 0, 0
    )
    return header.ljust(512, b"\xff") + struct.pack(f"<{len(table)}I", *table).ljust(512, b"\xff") + body
