"""Seeded simulations of omd-eval's statistics, on suites whose tasks differ in difficulty."""

import argparse
import random
import statistics
from collections import Counter
from collections.abc import Sequence

from omd_eval._statistics import Comparison
from omd_eval._suites import Suite

TASKS = 12
MARGIN = 0.2
Rates = Sequence[tuple[float, float]]


def mixed(baseline: float, candidate: float) -> Rates:
    """Pass rates with these means, spread as widely as they can be on both sides."""
    spread = min(baseline, candidate, 1 - baseline, 1 - candidate)
    shifts = [spread * (2 * task / (TASKS - 1) - 1) for task in range(TASKS)]
    return [(baseline + shift, candidate + shift) for shift in shifts]


def simulate(rates: Rates, mode: str, budget: int, runs: int) -> tuple[Counter[str], float]:
    """How often each verdict is reached when looking after every pair, and the median pairs."""
    verdicts, used = Counter(), []
    for run in range(runs):
        chance = random.Random(f"{mode} {rates[0]} {run}").random
        suite = Suite(str(run), [{"name": str(task)} for task in range(len(rates))])
        comparison, verdict = Comparison(MARGIN), "inconclusive"
        while verdict == "inconclusive" and comparison.pairs < budget:
            baseline, candidate = rates[int(suite.task_at(comparison.pairs))]
            comparison.add(chance() < baseline, chance() < candidate)
            verdict = comparison.diff() if mode == "diff" else comparison.ablation()
            # Someone fishing for "helps" would not accept any other answer.
            if mode == "fishing" and verdict != "helps":
                verdict = "inconclusive"
        verdicts[verdict] += 1
        used.append(comparison.pairs)
    return verdicts, statistics.median(used)


CASES = [
    ("Useless, checked after each of 500 pairs", mixed(0.5, 0.5), "fishing", 500, "helps"),
    ("The same, every task at 50%", [(0.5, 0.5)] * TASKS, "fishing", 500, "helps"),
    ("Helps half the tasks, harms half", [(0.2, 0.8), (0.8, 0.2)] * 6, "fishing", 500, "helps"),
    ("50% to 80%", mixed(0.5, 0.8), "ablate", 60, "helps"),
    ("10% to 90%", mixed(0.1, 0.9), "ablate", 60, "helps"),
    ("90% to 60%", mixed(0.9, 0.6), "diff", 60, "no-regression"),
    ("65% to 35%", mixed(0.65, 0.35), "diff", 60, "no-regression"),
    ("90% to 70% (the margin)", mixed(0.9, 0.7), "diff", 60, "no-regression"),
    ("Equal at 90%", mixed(0.9, 0.9), "diff", 60, "no-regression"),
    ("Equal at 50%", mixed(0.5, 0.5), "diff", 60, "no-regression"),
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    runs = parser.parse_args().runs
    print("| True pass rates | Verdict | Share | Median pairs |\n|---|---|---|---|")
    for title, rates, mode, budget, wanted in CASES:
        verdicts, pairs = simulate(rates, mode, budget, runs)
        print(f"| {title} | `{wanted}` | {verdicts[wanted] / runs:.1%} | {pairs:g} |", flush=True)


if __name__ == "__main__":
    main()
