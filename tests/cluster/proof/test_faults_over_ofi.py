"""The trials of test_faults.py, with libfabric's provider tcp between the nodes."""

import shutil

import pytest
from faults import FAULTS
from recovery_trial import RECOVERY_PLAN, RecoveryTrial
from test_faults import CLUSTERS, try_all
from trial import Trial

pytestmark = pytest.mark.skipif(not shutil.which("nft"), reason="needs nftables")
SHORT = ["kill a rank", "stop a rank", "cut a link briefly", "freeze a node", "outlive ranks", "outlive a cut link"]


def settings_for(_):
    return dict(transports="shm,ofi", ofi_provider="tcp")


def chosen(names, options):
    return [name for name in names if options.only in name and (options.full or name in SHORT)]


def test_whatever_the_fault_a_job_finishes_right_or_says_why_not(tree, size, seed, pytestconfig):
    faults = {fault.name: fault for fault in FAULTS}
    names = chosen(faults, pytestconfig.option)

    def trials_of(uid):
        durations = {"launch": 0.4}
        return lambda site, name, seed: Trial(site, uid, faults[name], seed, durations)
    try_all(tree, names, size(len(names), 4 * len(names)), seed, trials_of, settings_for, CLUSTERS // 2)


def test_whatever_it_loses_a_job_that_goes_on_gets_the_right_answer(tree, size, seed, pytestconfig):
    def make_trial(uid, site, *case):
        trial = RecoveryTrial(site, uid, *case)
        trial.transports = trial.transports.replace("tcp", "ofi")
        return trial
    names = chosen(dict.fromkeys(RECOVERY_PLAN), pytestconfig.option)
    try_all(tree, names, size(len(names), 8 * len(names)), seed, lambda uid: lambda *case: make_trial(uid, *case),
            settings_for, CLUSTERS // 2)
