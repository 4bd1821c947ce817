"""Hold the eigenvalues of sampled graphs against those of the predicted operator."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from lapsym.numeric.assemble import assemble
from lapsym.numeric.compile import Array
from lapsym.numeric.eigen import lowest_eigenpairs
from lapsym.numeric.galerkin import galerkin_eigenvalues
from lapsym.spec.errors import UnsupportedError
from lapsym.verification.by_sampling import STAGES, Runner, Sampled, is_open, seeds_for, stages
from lapsym.verification.calculus import Slopes
from lapsym.verification.expected import expected_at
from lapsym.verification.intervals import as_check, estimate
from lapsym.verification.ladder import Ladder, footprint, plan
from lapsym.verification.prediction import Prediction
from lapsym.verification.replicate import sample_on
from lapsym.verification.trial import Trial

COUNT = 5
# An eigenproblem costs about this many passes over the edges.
_PASSES = 6


def check_spectrum(
    trial: Trial, prediction: Prediction, seed: int, tolerance: float, budget: float, run: Runner
) -> Sampled:
    if trial.k_is_fixed:
        raise UnsupportedError(
            "this graph's constant is not determined at finite k, so its eigenvalues are not either."
        )
    expected = expected_at(trial, prediction, Slopes(trial.space, trial.space.grid))
    exact, doubt = galerkin_eigenvalues(trial.space, expected.speed, expected.log_q_slope, COUNT)
    row = footprint(trial, tolerance / 25)
    for stage, work in enumerate(stages(trial, budget)):
        ladder = plan(trial, row, work / _PASSES, tolerance / 25)
        label = f"eigenvalues, m = {trial.dimension}, n = {ladder.levels[0].size:,}"
        spectra = np.array(run(partial(_eigenvalues, trial, ladder), seeds_for(seed, trial, 100 + stage), label))
        checks = []
        for index in range(1, COUNT):
            found = estimate(ladder, np.log(np.maximum(spectra[:, :, index], 1e-9 * exact[index]) / exact[index]))
            found = found._replace(bias=found.bias + doubt[index] / exact[index])
            checks.append(
                as_check(found, ladder, trial.dimension, f"eigenvalue {index}", exact[index], 2 * tolerance, ratio=True)
            )
        if not is_open(checks):
            break
    return Sampled(checks, ladder, work / STAGES[-1])


def _eigenvalues(trial: Trial, ladder: Ladder, seed: Sequence[int]) -> Array:
    chart, found = trial.space.sample(ladder.levels[0].size, np.random.default_rng(seed)), []
    for level in ladder.levels:
        sample = sample_on(trial, level, ladder.cutoff, chart, parts=1)
        weights, rate = assemble(sample.graph(trial.weight)), sample.at_points(trial.weight.rate)
        degrees = weights.sum(1)
        # A point with no edges would add a zero eigenvalue of its own.
        joined = np.flatnonzero(degrees > 0)
        mass = degrees * level.h**2 / rate[np.argsort(sample.cloud.order)]
        found.append(lowest_eigenpairs(weights[joined][:, joined], mass[joined], COUNT)[0].real)
    return np.array(found)
