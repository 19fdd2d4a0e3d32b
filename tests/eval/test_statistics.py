import runpy
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from omd_eval._statistics import Comparison

_simulations = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "eval_statistics.py")
RUNS = 2000


def share(baseline, candidate, mode, verdict, budget=60):
    rates = _simulations["mixed"](baseline, candidate)
    verdicts, pairs = _simulations["simulate"](rates, mode, budget, RUNS)
    return verdicts[verdict] / RUNS, pairs


def test_a_useless_asset_rarely_helps_however_often_it_is_checked():
    assert share(0.5, 0.5, "fishing", "helps", budget=180)[0] <= 0.05


def test_a_real_gain_is_found_within_the_budget_and_a_large_one_quickly():
    assert share(0.5, 0.8, "ablate", "helps")[0] >= 0.8
    assert share(0.1, 0.9, "ablate", "helps")[1] <= 8


def test_a_regression_fails_the_gate_and_equal_arms_pass_it():
    assert share(0.9, 0.6, "diff", "no-regression")[0] <= 0.05
    assert share(0.9, 0.9, "diff", "no-regression")[0] >= 0.75


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.booleans()), max_size=12), st.integers(1, 6))
def test_verdicts_agree_with_the_interval_and_swapping_arms_mirrors_it(pairs, repeats):
    comparison = Comparison(0.2, pairs * repeats)
    low, high = comparison.interval()

    assert -1 <= low <= comparison.effect <= high <= 1
    assert Comparison(0.2, [pair[::-1] for pair in pairs] * repeats).interval() == (-high, -low)
    if abs(low) > 1e-4:
        assert (comparison.ablation() == "helps") == (low > 0)
    if abs(high) > 1e-4:
        assert (comparison.diff() == "regressed") == (high < 0)
