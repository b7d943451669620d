"""Reading one job."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from dq_spark.config.connections import named_connection
from dq_spark.config.document import Block, Place, entries, file_and_part, from_python, place_of, read_document
from dq_spark.config.inheritance import anchor_path, own_variables, with_parents, with_variables
from dq_spark.config.settings import Settings
from dq_spark.config.sources import Source
from dq_spark.config.validation import validated
from dq_spark.errors import JobError
from dq_spark.job.consistency import check_job
from dq_spark.job.gathering import gather_rules
from dq_spark.job.model import Job
from dq_spark.job.remains import readable_part, remains_of
from dq_spark.job.rule_files import rule_files, target_of, templates_in
from dq_spark.job.rule_list import read_monitors
from dq_spark.job.templates import RuleReader
from dq_spark.job.variants import variant_of
from dq_spark.rulefiles.odcs.contract import Contract, is_contract
from dq_spark.rulefiles.odcs.jobs import job_for, server_of
from dq_spark.sql.dialects import dialects
from dq_spark.sql.nesting import is_within
from dq_spark.sql.variables import DATE_VARIABLES

JobLike = Job | Mapping[str, Any] | str | os.PathLike[str]


def load_job(
    job: JobLike, vars: Mapping[str, Any] | None = None, connections: str | os.PathLike[str] | None = None
) -> Job:
    """Read and check a job, given as a file or a dict. Raises `JobError`."""
    if isinstance(job, Job):
        if vars or connections:
            raise JobError("vars and connections apply when a job is loaded. Give them to load_job")
        return job
    return job_of(*_document(job, vars), vars, connections)


def load_with_frames(job: JobLike, vars: Mapping[str, Any] | None, frames: Collection[str]) -> Job:
    """A job for whose `tables` of these names DataFrames stand in. It need not list them."""
    if not isinstance(job, Job):
        return job_of(*_document(job, vars), vars, None, frames)
    loaded = load_job(job, vars)
    if frames:
        check_job(loaded := _with_frames(loaded, frames), Block(Place(job.file)))
    return loaded


def _document(job: Mapping[str, Any] | str | os.PathLike[str], vars: Mapping[str, Any] | None) -> tuple[Any, Place]:
    if isinstance(job, Mapping):
        return from_python(job, Place()), Place()
    path, part = file_and_part(Path(job))
    try:
        document = read_document(path)
    except JobError as error:
        error.remains = remains_of(readable_part(path), Place(path), _as_texts(vars))
        raise
    if is_contract(document):
        document = _of_contract(Contract(document, path), part, (vars or {}).get("server"))
    elif part:
        raise Place(path).error("only a data contract has parts to name after #")
    return document, Place(path)


def _as_texts(vars: Mapping[str, Any] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (vars or {}).items()}


def _with_frames(job: Job, frames: Collection[str]) -> Job:
    """Standing in for a table that the job lists makes a variant, since the run then looks at other rows."""
    if not frames:
        return job
    listed = {name.casefold(): name for name in job.settings.tables}
    added = {name: Source(table=name) for name in frames if name.casefold() not in listed}
    labels = sorted(f"{listed[name.casefold()]}=DataFrame" for name in frames if name not in added)
    settings = job.settings.model_copy(update={"tables": job.settings.tables | added})
    return replace(job, settings=settings, variant=", ".join(filter(None, (job.variant, *labels))) or None)


def _of_contract(contract: Contract, part: str | None, server_name: str | None) -> Any:
    if not part and contract.objects[1:]:
        names = ", ".join(each.name for each in contract.objects)
        raise Place(contract.path).error(f"it has a job for each of {names}. Name one, as in {contract.path.name}#NAME")
    server, place = server_of(contract, server_name, "--var server=NAME"), contract.document.place
    job = job_for(contract, contract.object([part or ""], is_named=bool(part)), server, place.folder)
    return from_python(job, server.place if server else place)


def job_of(
    document: Any,
    place: Place,
    vars: Mapping[str, Any] | None,
    connections: str | os.PathLike[str] | None,
    frames: Collection[str] = (),
) -> Job:
    if not isinstance(document, Block):
        raise place.error("a job is a mapping with name, source and rules")
    given = _as_texts(vars)
    try:
        return _checked(document, place, given, connections, frames)
    except JobError as error:
        error.remains = remains_of(document, place, given)
        raise


def _checked(
    document: Block,
    place: Place,
    given: dict[str, str],
    connections: str | os.PathLike[str] | None,
    frames: Collection[str],
) -> Job:
    merged, layers = with_parents(document, given)
    variables = own_variables(merged) | given
    if clash := sorted(variables.keys() & set(DATE_VARIABLES)):
        raise place_of(merged, "vars", place).error(f"${{{clash[0]}}} comes from the run date, and cannot be set")
    without_rules = merged.only(key for key in merged if key not in ("rules", "templates"))
    block: Block = with_variables(without_rules, variables, place)
    for key in [key for key, value in block.items() if value is None and key in Settings.model_fields]:
        del block[key]  # a key with nothing under it
    named = []
    for source in (block.get("source"), *(block["tables"].values() if isinstance(block.get("tables"), dict) else ())):
        if isinstance(source, Block) and isinstance(name := source.get("connection"), str):
            at = source.places["connection"]
            found = named_connection(name, at, [at.folder, place.folder], Path(connections) if connections else None)
            named.append(found)
            source["connection"] = with_variables(found, variables, at, "connection")
        anchor_path(source)
    anchor_path(block.get("results"))
    anchor_path(block.get("quarantine"))
    settings = validated(Settings, block, place, "a job")
    settings = settings.model_copy(update={"vars": variables} if variables else {})
    files = list(rule_files(layers, target_of(settings, frames)))
    brought = [(with_variables(entry, variables, at), at) for _, file in files for entry, at in file.monitors]
    monitors = tuple(read_monitors([*entries(block.get("monitors"), place_of(block, "monitors", place)), *brought]))
    reader = RuleReader(templates_in((file for _, file in files), layers), dialects()[settings.dialect](), variables)
    rules, unruled_masks = gather_rules(layers, files, reader, (monitor.name for monitor in monitors))
    implied = [*unruled_masks, *(name for _, file in files for name in file.masks)]
    if implied := [name for name in implied if not any(is_within(name, shown) for shown in settings.unmask)]:
        settings = settings.model_copy(update={"mask": tuple(dict.fromkeys((*settings.mask, *implied)))})
    own_masks = [name for name, _ in entries(document.get("mask"), place)]
    includes = [layer.file for layer in reversed(layers) if layer.file]
    loaded = Job(
        settings,
        tuple(rule for rule, _ in rules),
        monitors,
        {rule.name or "": at for rule, at in rules},
        place.file,
        (*includes, *(file.path.resolve() for _, file in files)),
        tuple(name for name in settings.mask if name not in own_masks) if includes or implied else (),
        templates=reader.templates,
    )
    loaded = replace(loaded, variant=variant_of(merged, layers, named, loaded.masking, own_variables(merged), given))
    check_job(loaded := _with_frames(loaded, frames), block)
    return loaded
