"""A program that uses a GPU keeps its own MPI. The GPU's libraries here are stand-ins that have only their names."""

import json

import pytest
from harness import assert_fails, output_of, soon
from tables import PROGRAMS, wrapper_of

WHICH = PROGRAMS / "which.c"
OWN, OURS = "2 on MPICH\n", "2 on mpid\n"
KERNEL = '__attribute__((section(".nv_fatbin"), used)) const char kernel[] = "code";'
DRIVER_LOADER = '#include <dlfcn.h>\nvoid* start(void) { return dlopen("libcuda.so.1", RTLD_NOW); }'
STATIC_RUNTIME = '__attribute__((visibility("hidden"))) int cudaMalloc(void) { return 0; }'
QUESTION = "int MPIX_Query_cuda_support(void); int ask(void) { return MPIX_Query_cuda_support(); }"


@pytest.fixture(autouse=True)
def peers_stay_on_this_machine(user):
    user.env.update(UCX_TLS="self,sm", OMPI_MCA_btl="self,vader")


def library(user, name, text="", flags=""):
    """Returns the flags that link it."""
    user.write("library.c", text)
    output_of(user.run(f"cc -shared -fPIC library.c -Wl,-soname,{name} -o {name} {flags}"))
    return f"-Wl,--no-as-needed,-rpath,{user.folder} ./{name}"


def program(user, flags, compiler=None):
    output_of(user.run(f"{compiler or wrapper_of('mpich', 'mpicc')} {WHICH} {flags} -o solver"))


def run(user, job="./solver"):
    return output_of(user.run(f"mpictl submit -n 2 {job}"))


@pytest.mark.parametrize("name", ["libcudart.so.12", "libcuda.so.1", "libamdhip64.so.6", "libsycl.so.8"])
def test_a_program_that_needs_a_gpus_runtime_keeps_its_mpi(user, name):
    program(user, library(user, name))
    assert run(user) == OWN


def test_so_does_one_that_was_built_for_open_mpi_unless_the_setting_says_otherwise(user):
    program(user, library(user, "libcudart.so.12"), wrapper_of("openmpi", "mpicc"))
    assert (run(user), run(user, "--set mpi=mpid ./solver")) == ("2 on Open\n", OURS)


@pytest.mark.parametrize("text, flags", [(KERNEL, "-s"), (DRIVER_LOADER, "-s"), (STATIC_RUNTIME, ""), (QUESTION, "-s")],
                         ids=["device code", "stripped runtime", "static runtime", "question"])
@pytest.mark.parametrize("place", ["program", "library"])
def test_gpu_code_that_is_linked_statically_counts(user, text, flags, place):
    inside = f"{user.write('gpu.c', text)} {flags}"
    program(user, inside if place == "program" else library(user, "libkernels.so", text, flags))
    assert run(user) == OWN


def test_the_runtime_of_a_library_counts(user):
    program(user, library(user, "libkernels.so", flags=library(user, "libcudart.so.12")))
    assert run(user) == OWN


def test_a_library_that_only_lists_devices_does_not_count(user):
    program(user, library(user, "libOpenCL.so.1", DRIVER_LOADER.replace("libcuda.so.1", "libother.so")))
    assert run(user) == OURS


def test_a_gpu_program_that_was_built_with_mpid_stays_on_it(user):
    program(user, library(user, "libcudart.so.12"), "mpicc")
    assert (run(user), run(user, "env ./solver")) == (OURS, OURS)


def test_a_gpu_program_whose_mpi_is_not_installed_gets_ours(user):
    if user.run("ldconfig -p | grep -F libmpi.so.12").returncode == 0:
        pytest.skip("it is installed")
    ours = output_of(user.run("find $(dirname $(which mpicc))/.. -name libmpi.so.12")).strip()
    includes = output_of(user.run(f"{wrapper_of('mpich', 'mpicc')} -show | grep -o -- '-I[^ ]*'")).strip()
    program(user, f"{includes} {ours} {library(user, 'libcudart.so.12')}", "cc")
    assert run(user) == OURS


@pytest.mark.parametrize("job", ["env A=1 ./solver", "sh -c 'cd .; ./solver'", "./choose_gpu ./solver", "./job",
                                 "bash outer.sh", "./job : -n 1 ./plain"])
def test_a_gpu_program_behind_a_wrapper_or_in_a_script_keeps_its_mpi(user, built_by, job):
    program(user, library(user, "libcudart.so.12"))
    (user.folder / "plain").symlink_to(built_by("mpich", WHICH))
    user.write("choose_gpu", '#!/bin/sh\nCUDA_VISIBLE_DEVICES=$MPID_RANK exec "$@"', executable=True)
    user.write("job", '#!/bin/sh\nHERE=$(dirname "$0")\nexec "${HERE}/solver"', executable=True)
    user.write("outer.sh", "exec ./job")
    assert run(user, job) == ("3 on MPICH\n" if ":" in job else OWN)


@pytest.mark.parametrize("job, text, expected", [
    ("main.py", "import numpy, cupy as cp", OWN), ("main.py", "from numba import cuda", OWN),
    ("main.py", "from parts.device import solve", OWN), ("-m main", "import cupy.cuda", OWN),
    ("main.py", "import torch; torch.ones(1).cuda()", OWN), ("main.py", "import torch", OURS),
    ("main.py", "pass\n# import cupy", OURS)])
def test_python_keeps_its_mpi_if_it_imports_a_gpu_module(user, built_by, job, text, expected):
    (user.folder / "parts").mkdir()
    user.write("parts/device.py", "import cupy")
    user.write("main.py", f"import os\nos.execl('{built_by('mpich', WHICH)}', 'which')\n{text}\n")
    assert run(user, f"/usr/bin/python3 -B {job}") == expected


@pytest.mark.parametrize("script", ["cd deep/bin; ./solver", "BIN=deep/bin; $BIN/solver", '"$HOME/deep/bin/solver"'])
def test_a_scripts_folders_and_variables_lead_to_the_program(user, script):
    program(user, library(user, "libcudart.so.12"))
    user.write("job.sh", "".join(f": word{number}\n" for number in range(100)) + script)
    output_of(user.run("mkdir -p deep/bin; mv solver deep/bin"))
    assert run(user, "sh job.sh") == OWN


def test_a_script_that_seems_to_use_a_gpu_can_still_run_a_program_of_ours(user, build):
    user.write("main.py", f"import os\nos.execl('{build(WHICH)}', 'which')\nimport cupy\n")
    assert run(user, "/usr/bin/python3 main.py") == OURS


def test_a_variable_that_asks_the_mpi_for_gpu_support_counts(user, built_by):
    job = f"--env MV2_USE_CUDA={{}} env {built_by('mpich', WHICH)}"
    assert (run(user, job.format(1)), run(user, job.format(0))) == (OWN, OURS)


def test_a_gpu_program_cannot_share_a_job_with_one_of_ours(user, build):
    program(user, library(user, "libcudart.so.12"))
    assert_fails(user.run(f"mpictl submit -n 1 ./solver : -n 1 {build(WHICH)}"), 125, "two MPIs", "GPU support")


def test_show_names_the_sign(user, cluster):
    program(user, library(user, "libcudart.so.12"))
    name = output_of(user.run("mpictl submit --detach -n 1 ./solver")).strip()
    output_of(user.run(f"mpictl wait {name}"))
    reason = "'./solver' was built for MPICH and may need GPU support (libcudart.so.12), which mpid lacks"
    assert soon(lambda: json.loads(output_of(user.run(f"mpictl show {name} --json")))["mpi_reason"] == reason)
