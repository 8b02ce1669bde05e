"""A claim, with the rule that judges it."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from drl_lib.course import studies
from drl_lib.course.measures import Measure, by_seed
from drl_lib.course.studies.results import Results
from drl_lib.course.verdicts import Judgement, ahead


class Finding(NamedTuple):
    name: str
    claim: str
    original: str
    """What its authors reported, and where."""
    rule: str
    judge: Callable[..., Judgement]
    """Takes the study's results. A finding with no study trains its own agents."""
    study: str | None = None
    task: str | None = None
    """The only part of the study that it needs."""

    def judgement(self) -> Judgement:
        """Apply the rule. It raises `FileNotFoundError` if the study's results are not stored."""
        return self.judge(_stored(self.study, self.task)) if self.study else self.judge()


@cache
def _stored(study: str, task: str | None) -> Results:
    return studies.results(study, task=task) if task else studies.results(study)


def ahead_by(
    measure: Measure, by: str, *pairs: tuple[str, str], allowance: float = 0.0, **labels: str
) -> Callable[[Results], Judgement]:
    """The rule that compares values of the label `by`, among the runs that have `labels`."""
    return lambda results: ahead(by_seed(results.where(**labels), measure, by), pairs, allowance)


def both_ways(first: str, second: str) -> list[tuple[str, str]]:
    return [(first, second), (second, first)]
