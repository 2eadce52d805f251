"""Seeded faults at random moments. They mostly wait, so several clusters take them side by side."""

import collections
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from faults import FAULTS, NODE_TIMEOUT
from site_under_test import Site
from trial import Trial

CLUSTERS = min(5 * len(os.sched_getaffinity(0)), 16)


def run_trials(tree, uid, plan, outcomes):
    """Returns a report of each trial that went wrong. The one after it gets a fresh cluster."""
    reports, durations = [], {"launch": 0.1}
    while plan:
        with Site(4, tree, disk="size=2m,nr_inodes=600") as site:
            site.start(node_timeout=f"{NODE_TIMEOUT}s", slots=2)
            while plan:
                trial = Trial(site, uid, *plan.pop(), durations)
                starts = [node.log.stat().st_size for node in site.nodes]
                try:
                    outcomes.append((trial.fault.name, *trial.run()))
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
    print(f"\n{'fault':36} trials  succeeded  failed  longest wait for a failure")
    for name, results in sorted(by_fault.items()):
        failed = sum(status != 0 for status, _ in results)
        print(f"{name:36} {len(results):6} {len(results) - failed:10} {failed:7}  {max(s for _, s in results):.1f} s")


@pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_whatever_the_fault_a_job_finishes_right_or_says_why_not(tree, size, seed, pytestconfig):
    faults = [fault for fault in FAULTS if pytestconfig.option.only in fault.name]
    plan = [(faults[number % len(faults)], seed * 1_000_000 + number) for number in range(size(len(faults), 1000))]
    shares, outcomes = [plan[first::CLUSTERS] for first in range(CLUSTERS)], []
    with ThreadPoolExecutor(CLUSTERS) as pool:
        runs = [pool.submit(run_trials, tree, 62000 + 2 * first, share, outcomes) for first, share in enumerate(shares)]
        reports = [report for run in runs for report in run.result()]
    print_table(outcomes)
    assert [report.splitlines()[0] for report in reports] == []
