"""The one file that says what a library holds."""

import json
import unicodedata
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, JsonValue, ValidationError, model_validator

from posefold.errors import LibraryError, UsageError

FORMAT = 1
MAX_NAME_LENGTH = 200


def normal_name(name: str) -> str:
    """macOS spells an accent in a file's name as two characters, and a keyboard types it as one."""
    return unicodedata.normalize("NFC", name)


def checked_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise UsageError(
            f"{name[:MAX_NAME_LENGTH]!r} cannot name an object; "
            f"give --name with 1 to {MAX_NAME_LENGTH} characters, none of them a control character"
        )
    return normal_name(name)


class Entry(BaseModel):
    """One object. Its size and counts are here so that listing a library reads nothing else."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, AfterValidator(checked_name)]
    digest: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]  # names and checks the object's file
    diameter: float | None  # metres; None without a shape
    faces: int
    views: int
    symmetry: str


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: int
    method: str
    settings: dict[str, JsonValue]
    objects: tuple[Entry, ...]

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        if len(self.entries) != len(self.objects):
            raise ValueError("two objects have one name")
        return self

    @property
    def entries(self) -> dict[str, Entry]:
        return {entry.name: entry for entry in self.objects}

    def holding(self, entries: dict[str, Entry]) -> Self:
        return self.model_copy(update={"objects": tuple(entries.values())})


def parse_manifest(content: bytes, path: Path) -> Manifest:
    try:
        fields = json.loads(content)
        if isinstance(fields, dict) and isinstance(version := fields.get("format"), int) and version > FORMAT:
            raise LibraryError(
                f"{path.parent} has library format {version}, newer than this posefold's {FORMAT}; upgrade posefold"
            )
        return Manifest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError, UsageError) as error:
        cause = str(error)
    raise LibraryError(f"{path} is damaged or is not a library's ({cause}); restore it, or learn into a new folder")
