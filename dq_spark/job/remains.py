"""What can still be read of an invalid job: whom to tell."""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from contextlib import suppress
from pathlib import Path
from typing import Any

from dq_spark.config.document import Block, Place, entries, parse_document, read_content, read_document
from dq_spark.config.inheritance import anchor_path, own_variables, with_parents, with_variables
from dq_spark.config.settings import Settings
from dq_spark.config.validation import validated
from dq_spark.errors import JobError
from dq_spark.job.model import Job

_KEYS = ("name", "owner", "results", "alerts", "vars", "extends")
_UNDER_KEY = rb":.*(?:\n(?:[ \t\r#\]}-].*)?)*"
"""The lines from a key at the margin until anything else starts there."""


def readable_part(path: Path) -> Any:
    """A file's document. Of one that is not valid YAML, the keys that bear on alerts and are valid by themselves."""
    with suppress(JobError):
        return read_document(path)
    block = Block(Place(path))
    for key in _KEYS:
        with suppress(JobError):
            found = re.search(b"(?m)^" + key.encode() + _UNDER_KEY, read_content(path).removeprefix(BOM_UTF8))
            if found and isinstance(part := parse_document(found[0], path), Block) and key in part:
                block.put(key, part[key], block.place)
    return block


def remains_of(document: Block, place: Place, given: dict[str, str]) -> tuple[Job, ...]:
    """A job of only the name, owner, results and alerts that are valid. Nothing if it has no such alert."""
    with suppress(JobError):
        document = with_parents(document, given, readable_part)[0]
    variables, blank = own_variables(document) | given, Settings(name=place.file.stem if place.file else "a job")

    def read(key: str, value: Any) -> Settings:
        """The settings with this one key, if its value is valid."""
        with suppress(JobError):
            anchor_path(filled := with_variables(value, variables, place, key))
            return validated(Settings, {"name": blank.name, key: filled}, place, "a job")
        return blank

    alerts = [alert for each, _ in entries(document.get("alerts"), place) for alert in read("alerts", each).alerts]
    others = {key: getattr(read(key, document.get(key)), key) for key in ("name", "owner", "results")}
    return (Job(blank.model_copy(update={**others, "alerts": tuple(alerts)}), file=place.file),) if alerts else ()
