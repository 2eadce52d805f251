"""Seeded faults at random moments. They mostly wait, so several clusters take them side by side."""

import collections
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import FAULTS, NODE_TIMEOUT
from recovery_trial import RECOVERY_PLAN, RecoveryTrial
from site_under_test import Site
from sweep_trial import SWEEP_FAULTS, SweepTrial, hooks_for
from trial import Trial

CLUSTERS = min(5 * len(os.sched_getaffinity(0)), 16)

pytestmark = [pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables"),
              pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")]


def run_trials(tree, plan, make_trial, settings_for, outcomes):
    """Returns a report of each trial that went wrong. The one after it gets a fresh cluster."""
    reports = []
    while plan:
        with Site(4, tree, disk="size=8m,nr_inodes=2000") as site:
            site.start(node_timeout=f"{NODE_TIMEOUT}s", slots=2, **settings_for(site))
            while plan:
                name, seed = plan.pop()
                trial = make_trial(site, name, seed)
                starts = [node.log.stat().st_size for node in site.nodes]
                try:
                    outcomes.append((name, *trial.run()))
                except (AssertionError, subprocess.SubprocessError) as error:
                    logs = (f"-- {node.name}\n{node.log.read_text()[at:]}" for node, at in zip(site.nodes, starts))
                    reports.append(f"== {trial}\n{error}\n{''.join(logs)}")
                    print(reports[-1], flush=True)
                    break
    return reports


def print_table(outcomes):
    by_fault = collections.defaultdict(list)
    for name, status, seconds in outcomes:
        by_fault[name].append((status, seconds))
    print(f"\n{'fault':40} trials  succeeded  failed  longest wait for a failure")
    for name, results in sorted(by_fault.items()):
        failed = sum(status != 0 for status, _ in results)
        print(f"{name:40} {len(results):6} {len(results) - failed:10} {failed:7}  {max(s for _, s in results):.1f} s")


def try_all(tree, names, count, seed, trials_of, settings_for=lambda site: {}, clusters=CLUSTERS):
    """`trials_of(uid)` makes the trials of one cluster."""
    if not names:
        pytest.skip("--only names none of these faults")
    plan = [(names[number % len(names)], seed * 1_000_000 + number) for number in range(count)]
    outcomes = []
    with ThreadPoolExecutor(clusters) as pool:
        runs = [pool.submit(run_trials, tree, plan[first::clusters], trials_of(62000 + 2 * first), settings_for,
                            outcomes) for first in range(clusters)]
        reports = [report for run in runs for report in run.result()]
    print_table(outcomes)
    assert [report.splitlines()[0] for report in reports] == []


def test_whatever_the_fault_a_job_finishes_right_or_says_why_not(tree, size, seed, pytestconfig):
    faults = {fault.name: fault for fault in FAULTS if pytestconfig.option.only in fault.name}

    def trials_of(uid):
        durations = {"launch": 0.1}
        return lambda site, name, seed: Trial(site, uid, faults[name], seed, durations)
    try_all(tree, list(faults), size(len(faults), 1000), seed, trials_of)


def test_whatever_the_fault_each_task_of_a_sweep_runs_once_or_says_why_not(tree, size, seed, pytestconfig):
    names = [name for name in SWEEP_FAULTS if pytestconfig.option.only in name]
    try_all(tree, names, size(len(names), 110), seed, lambda uid: lambda site, *case: SweepTrial(site, uid, *case),
            hooks_for, CLUSTERS // 2)


def test_whatever_it_loses_a_job_that_goes_on_gets_the_right_answer(tree, size, seed, pytestconfig):
    names = [name for name in RECOVERY_PLAN if pytestconfig.option.only in name]
    try_all(tree, names, size(2 * len(names), 1000), seed,
            lambda uid: lambda site, *case: RecoveryTrial(site, uid, *case))
