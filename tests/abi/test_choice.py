"""The setting `mpi`: which library a program gets, and why."""

import json
import re

import pytest
from harness import PREFIX, assert_fails, output_of, read_line, soon
from tables import LAUNCH_PROGRAMS, PROGRAMS, each_peer, wrapper_of

WHICH = PROGRAMS / "which.c"
EXTENSIONS = {"openmpi": "ompi_comm_dump", "mpich": "MPIX_Grequest_start"}
VERSIONS = {"openmpi": "Open", "mpich": "MPICH"}
each_vendor = pytest.mark.parametrize("peer", ["openmpi", "mpich"])
BEYOND_C = {
    "modern.f90": """program modern
  use mpi_f08
  character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
  integer :: length, ranks
  call MPI_Init()
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Get_library_version(version, length)
  print '(i0, 2a)', ranks, ' on ', version(:4)
  call MPI_Finalize()
end program
""",
    "classes.cpp": """#include <mpi.h>
#include <cstdio>
int main() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Get_library_version(version, &length);
  std::printf("%d on %.4s\\n", MPI::COMM_WORLD.Get_size(), version);
  return MPI_Finalize();
}
"""}


@pytest.fixture(autouse=True)
def peers_stay_on_this_machine(user):
    user.env.update(UCX_TLS="self,sm", OMPI_MCA_btl="self,vader")


@pytest.fixture
def with_extension(built_by):
    """A program that needs something of the peer's which we lack."""
    return lambda peer: built_by(peer, WHICH, f"-DEXTRA='\"{EXTENSIONS[peer]}\"' -Wl,-z,now")


def library_of(user, peer):
    name = "libmpich.so.12" if peer == "mpich" else "libmpi.so.40"
    return output_of(user.run(f"{wrapper_of(peer, 'mpicc')} -print-file-name={name}")).strip()


@pytest.fixture
def prefix(user, peer):
    """Like one of conda's: its lib has the peer's library, and bin/which finds that through DT_RPATH."""
    output_of(user.run(f"mkdir -p prefix/{{bin,lib,conda-meta}}; ln -s {library_of(user, peer)} prefix/lib"))
    output_of(user.run(f"{wrapper_of(peer, 'mpicc')} {WHICH} -o prefix/bin/which "
                       "-Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib'"))
    return user.folder / "prefix"


def shown(user, job):
    return json.loads(output_of(user.run(f"mpictl show {job} --json")))


@each_peer
@pytest.mark.parametrize("wrapper", ["", "sh -c"])
def test_a_program_that_needs_only_what_we_have_gets_our_library(user, built_by, peer, wrapper):
    assert output_of(user.run(f"mpictl submit -n 2 {wrapper} {built_by(peer, WHICH)}")) == "2 on mpid\n"


@each_vendor
def test_a_program_that_needs_an_extension_keeps_its_own_mpi(user, with_extension, peer):
    assert output_of(user.run(f"mpictl submit -n 2 {with_extension(peer)}")) == f"2 on {VERSIONS[peer]}\n"


@each_vendor
@pytest.mark.parametrize("source", BEYOND_C)
def test_mpi_f08_and_the_classes_of_cxx_get_our_library(user, built_by, peer, source):
    program = built_by(peer, user.write(source, BEYOND_C[source]))
    assert output_of(user.run(f"mpictl submit -n 2 {program}")) == "2 on mpid\n" * 2


@each_vendor
@pytest.mark.parametrize("wrapper", ["", "sh -c"])
def test_the_classes_call_back_and_throw(user, built_by, peer, wrapper):
    program = built_by(peer, PROGRAMS / "classes.cpp")
    assert output_of(user.run(f"mpictl submit -n 2 {wrapper} {program}")) == "mpid"


def test_a_program_that_has_dropped_the_tables_of_open_mpis_classes_keeps_its_own(user, built_by):
    source = user.write("classes.cpp", BEYOND_C["classes.cpp"])
    program = built_by("openmpi", source, "-O2 -flto -fvisibility=hidden")
    assert output_of(user.run(f"mpictl submit -n 2 {program}")) == "2 on Open\n" * 2


@pytest.mark.parametrize("peer, opening", [
    ("openmpi", r"Open MPI v\d+\.\d+\.\d+"), ("mpich", r"MPICH Version:\s+[\d.]+\n")])
def test_a_language_that_loads_mpi_by_name_gets_ours_and_can_tell_the_abi(user, peer, opening):
    user.write("load.py", """import ctypes
version = ctypes.create_string_buffer(8192)
ctypes.CDLL("libmpi.so").MPI_Get_library_version(version, ctypes.byref(ctypes.c_int()))
print(version.value.decode())""")
    output_of(user.run(f"mkdir lib; ln -s {library_of(user, peer)} lib/libmpi.so"))
    out = output_of(user.run("LD_LIBRARY_PATH=$PWD/lib mpictl submit /usr/bin/python3 load.py"))
    assert re.match(opening, out) and "mpid" in out


@each_vendor
def test_what_a_library_of_the_program_needs_counts_too(user, peer):
    output_of(user.run(f"mkdir lib; {wrapper_of(peer, 'mpicc')} -shared -fPIC -Dmain=solve "
                       f"-DEXTRA='\"{EXTENSIONS[peer]}\"' {WHICH} -o lib/libsolver.so"))
    user.write("main.c", "int solve(int, char**); int main(int count, char** words) { return solve(count, words); }")
    output_of(user.run("cc main.c -Llib -lsolver -o plain"))
    output_of(user.run("cc main.c -Llib -lsolver -Wl,-rpath,'$ORIGIN/lib' -o near"))
    for job in "--env LD_LIBRARY_PATH=lib ./plain", "./near":
        assert output_of(user.run(f"mpictl submit -n 2 {job}")) == f"2 on {VERSIONS[peer]}\n"


def test_a_library_of_open_mpis_that_we_lack_counts(user, built_by):
    program = built_by("openmpi", WHICH, "-Wl,--no-as-needed -lopen-pal")
    assert output_of(user.run(f"mpictl submit -n 2 {program}")) == "2 on Open\n"


def test_a_symbol_of_the_programs_own_that_looks_like_mpis_does_not_count(user, built_by):
    user.write("helper.c", "void mpi_helper(void) {}")
    output_of(user.run("cc -shared -fPIC helper.c -o libhelper.so"))
    program = built_by("mpich", WHICH, f"-DEXTRA='\"mpi_helper\"' {user.folder}/libhelper.so")
    assert output_of(user.run(f"mpictl submit -n 2 {program} call")) == "2 on mpid\n"


def test_a_program_with_mpich_inside_gets_pmi(user, built_by):
    program = built_by("mpich", WHICH, "-Wl,--as-needed -l:libmpich.a -lucp -lucs -lhwloc -lm")
    assert output_of(user.run(f"mpictl submit -n 2 {program}")) == "2 on MPICH\n"


@each_vendor
@pytest.mark.parametrize("job", ["sh -c {}", "--set mpi=mpid {}", "sh -c {} 2>&1 | cat >&2; exit ${{PIPESTATUS[0]}}"])
def test_what_we_turn_out_to_lack_gets_an_error_that_names_the_setting(user, with_extension, peer, job):
    result = user.run(f"mpictl submit -n 2 {job.format(with_extension(peer))}")
    assert_fails(result, 127, EXTENSIONS[peer], "--set mpi=linked")


def test_a_missing_symbol_that_is_not_mpis_gets_no_such_advice(user):
    result = user.run("mpictl submit sh -c 'env >&2; echo undefined symbol: dgemm_ >&2; exit 127' : -n 1 sleep 1000")
    assert_fails(result, 127, "rank 0")
    assert "mpi=linked" not in result.stderr


def test_programs_of_three_abis_form_one_world_on_our_library(user, built_by, build):
    programs = built_by("openmpi", WHICH), built_by("mpich", WHICH), build(WHICH)
    assert output_of(user.run("mpictl submit " + " : ".join(f"-n 1 {each}" for each in programs))) == "3 on mpid\n"


def test_one_program_that_keeps_its_mpi_decides_for_all_nodes(user, cluster, built_by, with_extension):
    job = f"mpictl submit --hosts n2,n3 -n 1 {built_by('mpich', WHICH)} : -n 1 {with_extension('mpich')}"
    assert output_of(user.run(job)) == "2 on MPICH\n"


def test_programs_that_need_two_mpis_are_refused_before_any_starts(user, built_by, build, with_extension):
    for other, words in (built_by("openmpi", WHICH), "built for Open MPI"), (build(WHICH), "built with mpid"):
        result = user.run(f"mpictl submit -n 1 touch ran : -n 1 {other} : -n 1 {with_extension('mpich')}")
        assert_fails(result, 125, "two MPIs", "MPIX_Grequest_start", words)
        assert not (user.folder / "ran").exists()


def test_a_program_that_names_two_mpis_is_refused(user, built_by):
    program = built_by("mpich", WHICH, f"-Wl,--no-as-needed {library_of(user, 'openmpi')}")
    assert_fails(user.run(f"mpictl submit {program}"), 125, "two MPIs", "libmpi.so.40", "libmpich.so.12")


def test_a_process_that_loads_a_second_mpi_is_stopped(user):
    user.write("load.py", "import ctypes; ctypes.CDLL('libmpi.so.40'); ctypes.CDLL('libmpich.so.12'); print('both')")
    result = user.run("mpictl submit /usr/bin/python3 load.py")
    assert_fails(result, 125, "rank 0")
    assert "two MPIs, libmpi.so.40 and libmpich.so.12" in result.stderr and result.stdout == ""


def test_a_program_that_needs_its_own_mpi_cannot_be_spawned(user, build, with_extension):
    act = build(LAUNCH_PROGRAMS / "act.c")
    assert output_of(user.run(f"mpictl submit {act} spawn localhost {with_extension('mpich')}")) == "refused\n"


@each_vendor
@pytest.mark.parametrize("job", [
    "mpictl submit -n 2 prefix/bin/which", "mpictl submit -n 2 prefix/bin/script", "mpictl submit -n 2 ./outside",
    "CONDA_PREFIX=$PWD/prefix mpictl submit -n 2 env prefix/bin/which",
    "mpictl submit -n 2 --set mpi=mpid env prefix/bin/which"])
def test_an_rpath_to_another_mpi_does_not_win(user, prefix, job):
    user.write("prefix/bin/script", "#!/bin/sh\nexec prefix/bin/which", executable=True)
    user.write("outside", f"#!{prefix}/bin/sh\nexec prefix/bin/which", executable=True)
    assert output_of(user.run(f"cp /bin/sh prefix/bin; {job}")) == "2 on mpid\n"


@each_peer
def test_an_mpi_that_slips_in_through_a_script_never_makes_worlds_of_one(user, built_by, peer):
    result = user.run(f"mpictl submit -n 2 env -u LD_LIBRARY_PATH {built_by(peer, WHICH)}")
    assert_fails(result, result.returncode, "mpi=linked", "mpi=mpid")
    assert " on " not in result.stdout


def test_ranks_that_have_lost_their_numbers_never_make_worlds_of_one(user, build):
    result = user.run(f"mpictl submit -n 2 env -u MPID_RANK {build(WHICH)}")
    assert result.returncode != 0 and result.stdout == "" and "MPID_RANK is not set" in result.stderr


@pytest.mark.parametrize("peer", ["mpich"])
def test_a_redirected_program_may_have_much_thread_local_storage(user, prefix):
    user.write("big.c", '__attribute__((tls_model("initial-exec"))) __thread char big[300000];'
                        'char* f() { return big; }')
    output_of(user.run(f"cc -shared -fPIC big.c -o prefix/lib/libbig.so && mpicc.mpich {WHICH} -Lprefix/lib "
                       "-Wl,--no-as-needed -lbig -Wl,--disable-new-dtags,-rpath,'$ORIGIN/prefix/lib'"))
    assert output_of(user.run("mpictl submit -n 2 ./a.out")) == "2 on mpid\n"


def test_the_loader_gets_no_auditor_where_the_search_path_is_enough(user, built_by):
    for job in "sh -c", f"{built_by('openmpi')} run":
        assert output_of(user.run(f"mpictl submit {job} 'echo ${{LD_AUDIT-no}} ${{GLIBC_TUNABLES-no}}'")) == "no no\n"


def test_a_job_within_a_job_makes_its_own_choice(user, with_extension):
    user.env.update(LD_LIBRARY_PATH="/mine", GLIBC_TUNABLES="glibc.malloc.check=0")
    outer = "mpictl submit --set mpi=mpid -n 1 {} : -n 1 true"
    assert output_of(user.run(outer.format(f"mpictl submit -n 2 {with_extension('openmpi')}"))) == "2 on Open\n"
    inner = "mpictl submit --set mpi=linked sh -c 'echo $LD_LIBRARY_PATH $GLIBC_TUNABLES ${LD_AUDIT-no}'"
    assert output_of(user.run(outer.format(inner))) == "/mine glibc.malloc.check=0 no\n"


def test_a_program_of_the_standard_abi_finds_our_library_without_an_rpath(user):
    flags = re.sub(r"-Wl,-rpath,\S+", "", output_of(user.run("mpicc --showme:link")))
    output_of(user.run(f"cc $(mpicc --showme:compile) {WHICH} {flags}"))
    assert str(PREFIX) not in output_of(user.run("readelf -d a.out"))
    assert output_of(user.run("mpictl submit -n 2 ./a.out")) == "2 on mpid\n"


def test_a_damaged_program_is_left_to_the_kernel(user, built_by):
    output_of(user.run(f"head -c 100 {built_by('mpich', WHICH)} > cut; chmod +x cut"))
    assert_fails(user.run("mpictl submit ./cut"), 126, "./cut")


def test_show_says_which_mpi_ran_and_why(user, cluster, built_by, with_extension):
    for job, library, words in [(built_by("openmpi", WHICH), "mpid", "built for Open MPI, and mpid has all"),
                                (with_extension("mpich"), "linked", "needs 'MPIX_Grequest_start', which mpid lacks"),
                                ("--set mpi=linked true", "linked", "the setting mpi=linked")]:
        name = output_of(user.run(f"mpictl submit --detach --hosts n2 {job}")).strip()
        output_of(user.run(f"mpictl wait {name}"))
        assert soon(lambda: shown(user, name)["ended"])
        assert shown(user, name)["mpi"] == library and words in shown(user, name)["mpi_reason"]
        assert re.search(f"^MPI +{library}: .*{words}", output_of(user.run(f"mpictl show {name}")), re.MULTILINE)


def test_show_says_so_while_the_job_runs(user, cluster):
    job = user.start("mpictl submit sh -c 'echo $MPID_JOB; exec sleep 1000'")
    name = read_line(job)
    assert soon(lambda: shown(user, name)["state"] == "running")
    assert shown(user, name)["mpi"] == "mpid"
    job.terminate()
    user.finish(job)
