"""Terms and data -> designs, and the one model frame that they share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...errors import DataError, did_you_mean
from ...formula.bars import Bar, bars_in
from ...formula.terms import Terms, Variable, is_bar, is_call_of
from ..data.values import Numeric
from ..expressions.evaluate import Evaluator, Phase
from ..expressions.scope import Scope
from ..frame.frame import ModelFrame, Survey, whole_frame, with_offsets
from ..frame.options import Options
from .design import Design
from .grouping import absorbed_in
from .layout import Layout
from .predictors import find_variable
from .random import CodedBar
from .specials import CodedSpecial, arguments_of


def compile_design(terms: Terms, options: Options, scope: Scope) -> tuple[Design, ModelFrame]:
    """For terms whose only specials are offsets."""
    evaluator = Evaluator(scope, Phase.WHOLE)
    frame = whole_frame(evaluator, terms.variables, terms.offsets, options)
    layout = Layout.learn(terms, options, frame.values, Survey.of(frame, terms.coded))
    if terms.absorbed:
        layout = replace(layout, absorbed=tuple(absorbed_in(frame, term) for term in terms.absorbed))
    return Design(layout, evaluator.learned()), frame


def compile_designs(
    parts: Sequence[Terms], options: Options, scope: Scope, specials: Sequence[str] = ()
) -> list[tuple[Design, ModelFrame]]:
    """Every variable of every part, bar and special counts for the rows that are kept."""
    if len(parts) == 1 and not specials and parts[0].specials == parts[0].offsets:
        return [compile_design(parts[0], options, scope)]
    evaluator = Evaluator(scope, Phase.WHOLE)
    bars = [[bar for one in terms.specials if is_bar(one.node) for bar in bars_in(one)] for terms in parts]
    calls = [
        [one for one in (terms.response, *terms.specials) if one and is_call_of(one.node, specials)] for terms in parts
    ]
    parts = [
        replace(terms, response=None) if terms.response in own else terms
        for terms, own in zip(parts, calls, strict=True)
    ]
    coded = [variable for terms in parts for variable in terms.variables]
    coded += [variable for own in bars for bar in own for variable in bar.effects.variables]
    coded += [one for own in calls for call in own for one in arguments_of(call) if evaluator.found(one).per_row]
    groups = [variable for own in bars for bar in own for variable in bar.group]
    frame = whole_frame(evaluator, list(dict.fromkeys(coded + groups)), (), options)
    survey, learned = Survey.of(frame, coded), evaluator.learned()
    _require_factors(options, frame, [*parts, *(bar.effects for own in bars for bar in own)])

    def design(terms: Terms, bars: list[Bar], calls: list[Variable]) -> Design:
        layout = Layout.learn(terms, _for_terms(options, terms), frame.values, survey)
        bare = replace(options, offset=None)
        random = tuple(CodedBar.learn(bar, _for_terms(bare, bar.effects), frame, survey) for bar in bars)
        return Design(layout, learned, random, tuple(CodedSpecial.learn(call, frame, survey) for call in calls))

    return [(design(*own), with_offsets(frame, own[0].offsets)) for own in zip(parts, bars, calls, strict=True)]


def _for_terms(options: Options, terms: Terms) -> Options:
    """Without the contrasts of factors that only other terms have."""
    if not isinstance(options.contrasts, Mapping):
        return options
    contrasts = {label: spec for label, spec in options.contrasts.items() if find_variable(label, terms.predictors)}
    return replace(options, contrasts=contrasts)


def _require_factors(options: Options, frame: ModelFrame, parts: Sequence[Terms]) -> None:
    factors = [one for terms in parts for one in terms.predictors if not isinstance(frame.values[one], Numeric)]
    for label in options.contrasts if isinstance(options.contrasts, Mapping) else ():
        if not find_variable(label, factors):
            hint = did_you_mean(str(label), (one.name for one in factors))
            raise DataError(f"contrasts names {label!r}, which is not a factor of the model{hint}")
