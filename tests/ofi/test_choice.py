"""Which provider and device a rank takes, and what it says if it can take none. Only sysfs shows these devices."""

import json
from pathlib import Path

import pytest
from harness import output_of

ONLY_OFI = "--set transports=ofi"
RING = "traffic ring 10"


def add_device(machine, driver):
    """Verbs sees EFA's and Omni-Path's too."""
    folder = "/sys/class/cxi/cxi0" if driver == "cxi" else "/sys/class/infiniband/rdmap0s6"
    machine.sh(f"""mount -t tmpfs none /sys/class; mkdir -p {folder}/device {folder}/ports/1; cd {folder}
        echo DRIVER={driver} >device/uevent; echo 4: ACTIVE >ports/1/state; echo Unspecified >ports/1/link_layer""")


def choices(machine, arguments, variables=""):
    machine.use_library("strict")
    return sorted(output_of(machine.submit(f"--env STRICT_TELLS={variables} {arguments} {RING}")).splitlines())


def test_no_library_is_loaded_where_there_is_no_device(machine):
    machine.sh("mount -t tmpfs none /sys/class")
    loaded = machine.submit(f"--set transports=ofi,tcp --env LD_DEBUG=files -n 2 {RING}").stderr
    assert "libmpi_abi" in loaded and "libfabric" not in loaded


def test_nor_for_a_job_that_stays_on_its_node(machine):
    add_device(machine, "efa")
    loaded = machine.submit("--env LD_DEBUG=files -n 2 spawn").stderr
    assert "libmpi_abi" in loaded and "libfabric" not in loaded


def test_ranks_spread_over_efas_devices_and_verbs_says_nothing_of_them(machine):
    add_device(machine, "efa")
    assert choices(machine, "--set transports=verbs,ofi,tcp -n 3", "FI_EFA_ENABLE_SHM_TRANSFER") == [
        "efa0 0", "efa1 0", "efa2 0"]


def test_omni_path_gets_one_key_for_each_job_unless_the_user_has_set_one(machine):
    add_device(machine, "hfi1")
    keys = [{line.split()[1] for line in choices(machine, f"{ONLY_OFI} {options} -n 2", "FI_OPX_UUID")}
            for options in ("", "", "--env FI_OPX_UUID=abc")]
    assert len(keys[0]) == len(keys[1]) == 1 and keys[0] != keys[1] and keys[2] == {"abc"}


def test_slingshot_uses_only_the_devices_that_slurm_has_granted(machine):
    add_device(machine, "cxi")
    assert choices(machine, f"{ONLY_OFI} --env SLINGSHOT_DEVICES=cxi1,cxi3 -n 3") == ["cxi1", "cxi1", "cxi3"]
    refused = machine.submit(f"{ONLY_OFI} -n 2 {RING}")
    assert refused.returncode != 0 and "fi_domain" in refused.stderr and "SLINGSHOT_VNIS" in refused.stderr


@pytest.mark.parametrize("has_library, words", [(True, ["provider absent", "fi_info"]),
                                                (False, ["no libfabric", "libfabric1"])])
def test_without_its_provider_a_job_says_once_that_it_uses_tcp_or_else_fails(machine, user, has_library, words):
    if not has_library:
        machine.sh(f"mount --bind /dev/null {Path(user.env['STRICT_REAL'])}")
    result = machine.submit(f"--set transports=ofi,tcp --set ofi_provider=absent -n 2 {RING}")
    [told] = result.stderr.splitlines()
    assert result.returncode == 0 and all(word in told for word in ["uses TCP", *words]), told
    result = machine.over("absent", f"-n 2 {RING}")
    assert result.returncode != 0 and all(word in result.stderr for word in ["add tcp", *words]), result.stderr


def test_ranks_with_different_providers_use_tcp(machine):
    script = f"[ $MPID_RANK = 0 ] && export LD_LIBRARY_PATH={machine.programs}/strict; exec {RING}"
    result = machine.submit(f"--set transports=ofi,tcp --set ofi_provider=tcp -n 2 sh -c '{script}'")
    assert result.returncode == 0 and "another provider" in result.stderr, result


@pytest.mark.parametrize("flags", ["--mca btl self,ofi", "--mca pml ob1 --mca btl ^vader,openib"])
def test_open_mpis_flags_choose_it(machine, user, flags):
    machine.use_library("strict")
    command = machine.command("").partition("mpictl")[0] + f"mpirun {flags} --mca mtl_ofi_provider_include psm3,tcp"
    assert sorted(output_of(user.run(f"{command} -x STRICT_TELLS= -n 2 {RING}")).split()) == ["psm30", "psm31"]


@pytest.mark.parametrize("provider", ["tcp", "absent"])
def test_doctor_runs_a_job_over_it(hosts, user, provider):
    hosts.start(ofi_provider=provider)
    if provider == "tcp":
        assert "over RDMA on 2" in user.run("mpictl doctor").stdout
    else:
        problems = [each["problem"] for each in json.loads(user.run("mpictl doctor --json").stdout)]
        assert any("provider absent" in problem for problem in problems), problems
