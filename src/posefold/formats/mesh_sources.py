"""Handing trimesh a mesh file and its materials without the habits of exporters that it misreads."""

import codecs
import io
import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from posefold.formats.files import file_finder, read_text
from posefold.formats.mesh_limits import MAX_MESH_BYTES

_MOST_STL_PADDING = 4096
_WHOLE_COLOURS = re.compile(r"(\nv(?: ++\S++){3}) ++(\d++) ++(\d++) ++(\d++)(?!\S)")  # 0 to 255, in place of 0 to 1


def tidied(path: Path) -> io.BytesIO | Path:
    """The file itself if it needs no help."""
    suffix = path.suffix.lower()
    if suffix == ".obj":
        return io.BytesIO(_tidy_obj(path).encode())
    with path.open("rb") as file:
        head = file.read(2**16)
        if suffix == ".stl":
            stated_size = 84 + 50 * int.from_bytes(head[80:84], "little")
            # A whole triangle past the stated count may be one that the count misses, so only padding is cut off.
            if 0 < path.stat().st_size - stated_size <= _MOST_STL_PADDING:
                file.seek(stated_size)
                if not file.read().strip(b"\0\r\n\x1a "):
                    return io.BytesIO(path.read_bytes()[:stated_size])
        if suffix == ".ply" and not (header := head.partition(b"end_header")[0]).isascii():
            return io.BytesIO(header.decode(errors="replace").encode() + head[len(header) :] + file.read())
    return path


def _tidy_obj(path: Path) -> str:
    """trimesh skips a vertex after a byte order mark, an indent or a tab, and then joins the wrong ones."""
    # Latin-1 takes any byte, so a comment in an Asian or Cyrillic code page does no harm.
    text = "\n" + read_text(path, MAX_MESH_BYTES, "latin_1").replace("\t", " ")
    text = re.sub(r"\n +", "\n", text)
    if " #" in text:
        text = re.sub(r"(\n[vf][tn]? [^#\n]*)#.*", r"\1", text)
    if any(int(level) > 1 for vertex in _WHOLE_COLOURS.finditer(text) for level in vertex.groups()[1:]):
        text = _WHOLE_COLOURS.sub(lambda v: v[1] + "".join(f" {int(level) / 255}" for level in v.groups()[1:]), text)
    return _with_absolute_indices(text) if re.search(r"\nf [^-\n]*+-", text) else text


def _with_absolute_indices(text: str) -> str:
    """A negative index counts back from its own line. trimesh counts from the file's end, and so moves whole bodies."""
    counts = {"v": 0, "vt": 0, "vn": 0}  # in the order of a corner's indices

    def absolute(corner: str) -> str:
        indices = zip(corner.split("/"), counts.values(), strict=False)
        return "/".join(str(count + 1 + int(index)) if index.startswith("-") else index for index, count in indices)

    lines = text.replace("\\\n", " ").split("\n")
    for number, line in enumerate(lines):
        kind, _, corners = line.partition(" ")
        if kind in counts:
            counts[kind] += 1
        elif kind == "f":
            lines[number] = " ".join(["f", *map(absolute, corners.split())])
    return "\n".join(lines)


def material_finder(path: Path) -> Any:
    """A trimesh resolver for the materials and textures that the mesh names. It tells the user of missing ones."""
    import trimesh

    files, find = trimesh.resolvers.FilePathResolver(str(path)), file_finder(path.parent)
    fetch = files.get

    def get(name: str) -> bytes:
        wanted = name.strip().strip('"').replace("\\", "/")
        with suppress(ValueError):
            wanted = str(find(wanted).relative_to(path.parent))
        try:
            return bytes(fetch(wanted)).removeprefix(codecs.BOM_UTF8)
        except (OSError, ValueError):
            logging.getLogger(__name__).warning("%s names %s, which is not beside it; going on without", path, name)
            raise

    files.get = get
    return files
