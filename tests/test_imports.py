"""What a new process imports. Each heavy library costs a command a good part of a second."""

import subprocess
import sys
from pathlib import Path

import ltrlib

SAVED = Path(__file__).parent / "models" / "version_1"


def modules_after(code):
    script = f"import atexit, sys; atexit.register(lambda: print(*sys.modules)); {code}"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    return set(done.stdout.splitlines()[-1].split())


def test_help_imports_no_numerical_library():
    modules = modules_after("from ltrlib.cli import main; main(['--help'])")
    assert "argparse" in modules
    assert not modules & {"numpy", "pandas", "numba"}


def test_scoring_imports_nothing_that_only_fitting_needs():
    model = str(SAVED / "RankBoost.json")
    modules = modules_after(f"import ltrlib; ltrlib.load_model({model!r}).predict({str(SAVED / 'rows.csv')!r})")
    assert "ltrlib.models.trees" in modules
    assert not modules & {"sklearn", "lightgbm", "matplotlib", "scipy.stats", "bs4", "joblib"}


def test_evaluating_a_run_imports_no_learning_library(write):
    files = [str(write("qrels", "1 0 a 1\n")), str(write("run", "1 Q0 a 1 0.5 x\n"))]
    modules = modules_after(f"from ltrlib.cli import main; assert main(['evaluate', *{files}]) == 0")
    assert not modules & {"sklearn", "scipy.special"}


def test_the_limits_need_no_import_of_their_own():
    assert "ltrlib.core.limits" in modules_after("import ltrlib; ltrlib.core.limits.MAX_FEATURE_ID")


def test_every_public_name_is_there_and_completes():
    assert {"RankSVM", "losses", "load"} <= set(ltrlib.__all__) <= set(dir(ltrlib))
    assert all(hasattr(ltrlib, name) for name in dir(ltrlib))
    assert "metrics" not in ltrlib.__all__
