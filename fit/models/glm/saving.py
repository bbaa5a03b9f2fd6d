"""A GLM as JSON: what every model saves, and its distribution, its likelihood and any limit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ....errors import WilkinsonError
from ....modelframe.design.documents import Record, ordered
from ...families import Family
from ...links import Link
from ..saving import model_fields, model_record
from .limit import Limit, null_space
from .model import Choices, Generalized


def glm_record(model: Generalized) -> Record:
    choices, limit = model.choices, model.limit
    return ordered(
        **model_record(model),
        family=_choice_record(choices.family),
        link=_choice_record(choices.link),
        given_theta=choices.theta,
        theta=model.theta,
        deviance=model.deviance,
        null_deviance=model.null_deviance(),
        log_lik=model.log_lik() if model.family.log_density else None,
        iterations=model.iterations,
        identified=model.identified,
        mean=model.mean,
        limit=limit and ordered(directions=limit.directions, cone=limit.cone, count=limit.count),
    )


def glm_from_record(record: Record, env: Mapping[str, Any]) -> Generalized:
    choices = Choices(_choice_from(record["family"], env), _choice_from(record["link"], env), record["given_theta"])
    distribution = (replace(choices, theta=record["theta"][0]) if record["theta"] else choices).distribution()
    saved, fields = record["limit"], model_fields(record, env)
    limit = saved and Limit(saved["directions"], null_space(fields[3]), saved["cone"], saved["count"])
    found = record["deviance"], record["iterations"], record["identified"], limit, record["theta"], record["mean"]
    known = {"null": record["null_deviance"], "log_lik": record["log_lik"]}
    return Generalized(*fields, choices, distribution, *found, known)


def _choice_record(choice: str | Family | Link | None) -> str | Record | None:
    return {"own": choice.name} if isinstance(choice, Family | Link) else choice


def _choice_from(record: str | Record | None, env: Mapping[str, Any]) -> Any:
    if not isinstance(record, dict):
        return record
    if not isinstance(found := env.get(record["own"]), Family | Link):
        raise WilkinsonError(f"the model uses your own {record['own']!r}; code is not saved, so pass it in env=")
    return found
