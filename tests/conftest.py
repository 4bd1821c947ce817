import importlib
import os
import shlex

import numpy as np
import pytest
import scipy.linalg  # noqa: F401 - so that its BLAS is loaded when threads are limited
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, settings
from threadpoolctl import threadpool_limits

from lapsym.cli.commands import lapsym as command_line

settings.register_profile(
    "quick",
    max_examples=20,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=200, derandomize=False)
settings.register_profile(
    "no-shrinking", settings.get_profile("quick"), phases=[Phase.generate], report_multiple_bugs=False
)
settings.load_profile(os.environ.get("LAPSYM_PROFILE", "quick"))


@pytest.fixture(scope="session", autouse=True)
def _one_blas_thread():
    """Test workers fill the cores already."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder. The result's `status` is what the process would exit with."""
    monkeypatch.chdir(tmp_path)

    def invoke(line):
        words = shlex.split(line, comments=True) if isinstance(line, str) else line
        result = CliRunner().invoke(command_line, words, standalone_mode=False, catch_exceptions=False)
        result.status = result.return_value or 0
        assert "internal error" not in result.stderr
        return result

    return invoke


@pytest.fixture
def optional():
    """Import an optional package. CI has them all, so there a missing one is a failure."""
    return importlib.import_module if os.environ.get("CI") else pytest.importorskip


@pytest.fixture
def sphere_points():
    def draw(count, dimension=2, contrast=1.0, seed=0):
        """The density is `contrast` times as high at one pole as at the other."""
        rng = np.random.default_rng(seed)
        points = rng.normal(size=(int(4 * count * contrast**0.5), dimension + 1))
        points /= np.linalg.norm(points, axis=1, keepdims=True)
        return points[rng.uniform(size=len(points)) < contrast ** ((points[:, 0] - 1) / 2)][:count]

    return draw
