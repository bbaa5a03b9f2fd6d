"""formulae, the front end of bambi."""

from formulae import design_matrices

from .trial import Trial, Workload, matrix_answer


def _random(work: Workload) -> Trial:
    return Trial(lambda _: design_matrices(work.case.formula, work.data).group.design_matrix, matrix_answer)


TRIALS = {"random": _random}
