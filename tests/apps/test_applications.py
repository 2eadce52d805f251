"""Debian's and conda's programs, built for Open MPI or MPICH, give their reference results on our library."""

import os
import re
import shutil
import subprocess

import pytest
from harness import PREFIX, output_of

LAMMPS_EXAMPLES = "/usr/share/lammps/examples"
HPCC_INPUT = "/usr/share/doc/hpcc/examples/_hpccinf.txt"
SILICON = """&control
 calculation='scf', pseudo_dir='/usr/share/espresso/pseudo', outdir='./tmp'
/
&system
 ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=18.0
/
&electrons
 conv_thr=1.0d-10
/
ATOMIC_SPECIES
 Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
 Si 0.00 0.00 0.00
 Si 0.25 0.25 0.25
K_POINTS automatic
 4 4 4 1 1 1
"""


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {' '.join(missing)}")


def needs_python(module):
    probe = ["/usr/bin/python3", "-c", f"import importlib.util; exit(not importlib.util.find_spec('{module}'))"]
    return pytest.mark.skipif(subprocess.run(probe).returncode != 0, reason=f"Python's {module} is not installed")


@pytest.fixture(autouse=True)
def one_thread_per_rank(user):
    user.env.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")


@pytest.fixture(params=["CONDA_OPENMPI", "CONDA_MPICH"])
def conda_prefix(request):
    if request.param not in os.environ:
        pytest.skip(f"${request.param} names no prefix with conda-forge's lammps and mpi4py")
    return os.environ[request.param]


def submit(user, job):
    """Runs the job, and checks in the loader's trace that every MPI library that it used is ours."""
    result = user.run(f"LD_DEBUG=files LD_DEBUG_OUTPUT={user.folder}/ld mpictl submit {job}", 600)
    assert result.returncode == 0, result.stderr
    loaded = {path for trace in user.folder.glob("ld.*")
              for path in re.findall(r"calling init: (.*/libmpi(?:[_.c]|fort).*)", trace.read_text())}
    assert loaded and all(path.startswith(str(PREFIX)) for path in loaded), loaded
    return result


def on_open_mpi(user, job):
    command = "timeout -k 5 500 mpirun.openmpi --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"
    result = user.run(f"{command} --mca mpi_yield_when_idle 1 {'--allow-run-as-root' * (os.geteuid() == 0)} {job}", 600)
    assert result.returncode == 0, result.stderr
    return result


def thermodynamics(output):
    """The numbers that LAMMPS prints between the start of a run and its timings."""
    table = output.partition("Per MPI rank memory")[2].partition("\n")[2].partition("Loop time")[0]
    return [float(number) for number in re.findall(r"-?\d[\d.e+-]*", re.sub(r"CPU = +\S+", "", table))]


@needs("lmp")
@pytest.mark.parametrize("ranks", [1, 4])
def test_lammps_reads_the_melt_example_from_standard_input(user, ranks):
    output = output_of(submit(user, f"-n {ranks} lmp -log none < {LAMMPS_EXAMPLES}/melt/in.melt"))
    assert thermodynamics(output)[-6:] == [250, 1.6645597, -4.7774327, 0, -2.2812174, 5.7526089]
    assert f"with {ranks} MPI tasks" in output


@needs("lmp", "mpirun.openmpi")
@pytest.mark.parametrize("example", ["melt", "peptide"])
def test_lammps_prints_what_it_prints_on_open_mpi(user, example):
    shutil.copytree(f"{LAMMPS_EXAMPLES}/{example}", user.folder, dirs_exist_ok=True)
    job = f"-n 4 lmp -log none -in in.{example}"
    theirs = thermodynamics(on_open_mpi(user, job).stdout)
    assert len(theirs) > 30
    assert thermodynamics(output_of(submit(user, job))) == pytest.approx(theirs, rel=1e-6, abs=2e-4)


@needs("pw.x")
def test_quantum_espresso_reads_its_input_from_standard_input(user):
    user.write("in", SILICON)
    output = " ".join(submit(user, "-n 4 pw.x < in").stdout.split())
    assert "! total energy = -15.8445272" in output and "running on 4 processors" in output


@needs("hpcc")
@pytest.mark.skipif(not os.path.exists(HPCC_INPUT), reason="dpkg is set to leave out /usr/share/doc, and hpcc's input")
def test_hpcc_succeeds_without_a_warning(user):
    shutil.copy(HPCC_INPUT, user.folder / "hpccinf.txt")
    assert output_of(submit(user, "-n 4 hpcc")) == ""
    report = (user.folder / "hpccoutf.txt").read_text()
    assert "Success=1" in report and "CommWorldProcs=4" in report and "FAILED" not in report


@needs("NPmpich2")
def test_netpipe_built_for_mpich_finds_its_data_intact(user):
    report = submit(user, "-n 2 NPmpich2 -i -n 20 -u 2000000").stderr
    assert "Integrity check passed" in report and "failed" not in report


@needs_python("h5py")
def test_python_writes_an_hdf5_file_in_parallel(user):
    user.write("write.py", """from mpi4py import MPI
import h5py
world = MPI.COMM_WORLD
with h5py.File("data.h5", "w", driver="mpio", comm=world) as file:
    columns = file.create_dataset("x", (1000, world.size), "i")
    with columns.collective:
        columns[:, world.rank] = world.rank + 1
if world.rank == 0:
    print(h5py.File("data.h5")["x"][:].sum())
""")
    assert output_of(submit(user, "-n 4 /usr/bin/python3 write.py")) == "10000\n"


@needs_python("mpi4py")
def test_mpi4py_spawns_a_pool(user):
    user.write("pool.py", """from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    with MPIPoolExecutor(3) as pool:
        print(sum(pool.map(abs, range(-50, 0))))
""")
    assert output_of(submit(user, "-n 1 /usr/bin/python3 pool.py")) == "1275\n"


def test_condas_lammps_runs_on_our_library_in_spite_of_its_rpath(user, conda_prefix):
    if not os.path.exists(LAMMPS_EXAMPLES):
        pytest.skip("lammps-examples is not installed")
    output = output_of(submit(user, f"-n 4 {conda_prefix}/bin/lmp -log none < {LAMMPS_EXAMPLES}/melt/in.melt"))
    assert thermodynamics(output)[-6:] == [250, 1.6645597, -4.7774327, 0, -2.2812174, 5.7526089]
    assert "with 4 MPI tasks" in output


def test_condas_mpi4py_talks_and_spawns_on_our_library(user, conda_prefix):
    user.write("pool.py", """from mpi4py import MPI
from mpi4py.futures import MPIPoolExecutor
if __name__ == "__main__":
    ranks = MPI.COMM_WORLD.gather(MPI.COMM_WORLD.rank)
    if ranks:
        with MPIPoolExecutor(2) as pool:
            print(MPI.Get_library_version()[:4], ranks, sum(pool.map(abs, range(-50, 0))))
""")
    assert output_of(submit(user, f"-n 3 {conda_prefix}/bin/python pool.py")) == "mpid [0, 1, 2] 1275\n"


@pytest.mark.parametrize("command", ["Rscript sum.R", "R --no-echo -f sum.R", "./sum.R", "sh -c 'Rscript sum.R'"])
def test_rmpi_runs_on_our_library(user, command):
    if not os.path.isdir("/usr/lib/R/site-library/Rmpi"):
        pytest.skip("Rmpi is not installed")
    user.write("sum.R", f"""#!/usr/bin/env Rscript
library(Rmpi)
cat(mpi.allreduce(1L, type=1, comm=0), any(grepl("{PREFIX}", readLines("/proc/self/maps"))), "\\n")
mpi.quit()
""", executable=True)
    assert output_of(user.run(f"mpirun -n 2 {command}")).split() == ["2", "TRUE"] * 2
