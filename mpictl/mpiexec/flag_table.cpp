#include "mpictl/mpiexec/flag_table.hpp"

#include <array>
#include <cstdlib>

#include "mpictl/mpiexec/parameters.hpp"
#include "mpid/base/rank_wire.hpp"
#include "mpid/base/text.hpp"

namespace mpid {
namespace {

using T = Translation;
using Done = Result<void>;

Done set_for_job(Word& word, const std::string& value, const Translation& translation) {
  if (translation.programs.size() > 1 && word && *word != value)
    return make_error("it holds for the whole job, which already has {}", in_quotes(*word));
  word = value;
  return {};
}

template <Word T::* member>
Done note(Arguments values, T& translation) {
  return set_for_job(translation.*member, values[0], translation);
}

template <Word JobWords::* member>
Done store(Arguments values, T& translation) {
  return set_for_job(translation.job.*member, values[0], translation);
}

template <Word ProgramWords::* member>
Done store_for_program(Arguments values, T& translation) {
  translation.job.programs.back().*member = values[0];
  return {};
}

template <Word ProgramFlags::* member>
Done note_for_program(Arguments values, T& translation) {
  translation.programs.back().*member = values.empty() ? "" : values[0];
  return {};
}

template <bool JobWords::* member>
Done turn_on(Arguments /*values*/, T& translation) {
  translation.job.*member = true;
  return {};
}

template <bool T::* member, bool value = true>
Done mark(Arguments /*values*/, T& translation) {
  translation.*member = value;
  return {};
}

Done map_by(const std::string& policy, T& translation) { return set_for_job(translation.map_by, policy, translation); }
Done bind_to(const char* policy, T& translation) { return set_for_job(translation.bind_to, policy, translation); }

template <bool is_hydras>
Done add_hosts(Arguments values, T& translation) {
  if (trimmed(values[0]).empty()) return Error{"the list is empty"};
  ProgramFlags& program = translation.programs.back();
  program.hosts = program.hosts ? *program.hosts + ',' + values[0] : values[0];
  program.is_hydras = is_hydras;
  return {};
}

template <bool is_hydras>
Done set_hostfile(Arguments values, T& translation) {
  ProgramFlags& program = translation.programs.back();
  program.hostfile = values[0];
  if (!program.hosts) program.is_hydras = is_hydras;
  return {};
}

template <bool starts_again>
Done set_per_node(Arguments values, T& translation) {
  translation.programs.back().per_node = values.empty() ? "1" : values[0];
  translation.programs.back().starts_again = starts_again;
  return {};
}

// A name without a value needs nothing, since the whole environment is passed on anyway.
Done export_variable(Arguments values, T& translation) {
  const std::string& entry = values[0];
  if (entry.find('=') != std::string::npos) {
    (translation.programs.size() == 1 ? translation.job.environment : translation.job.programs.back().environment)
        .push_back(entry);
  } else if (!entry.ends_with('*') && std::getenv(entry.c_str()) == nullptr) {
    translation.warnings.push_back(fmt::format("-x: {} is not set", in_quotes(entry)));
  }
  return {};
}

Done set_program_variable(Arguments values, T& translation) {
  translation.job.programs.back().environment.push_back(join(values, "="));
  return {};
}

Done set_job_variable(Arguments values, T& translation) {
  translation.job.environment.push_back(join(values, "="));
  return {};
}

Done limit_variables(Arguments values, T& translation) {
  translation.inherited = values.empty() ? "" : values[0];
  return {};
}

Done add_setting(Arguments values, T& translation) {
  translation.job.settings.push_back(values[0]);
  return {};
}

// Open MPI's -s has no value, and copies the program to the nodes.
Done choose_reader(Arguments values, T& translation) {
  const std::string& readers = values[0];
  if (!is_one_of(readers, {"all", "none"}) && readers.find_first_not_of("0123456789") != std::string::npos)
    return Error{"it takes one rank, all or none, as the reader of the input; programs are not copied to nodes"};
  translation.job.input = readers;
  return {};
}

Done display(Arguments values, T& translation) {
  const std::string lower = lowercase(values[0]);
  for (const std::string_view item : split(lower, ",")) {
    const std::string_view what = item.substr(0, item.find(':'));
    if (!is_one_of(what, {"map", "map-devel", "bind", "binding", "bindings", "alloc", "allocation"}))
      return make_error("{} is not map, bindings or allocation", in_quotes(what));
  }
  translation.job.report_bindings = true;
  return {};
}

// Open MPI 5's "tag,timestamp,dir=logs:nocopy".
Done shape_output(Arguments values, T& translation) {
  for (const std::string_view item : split(values[0], ",")) {
    const std::string what = lowercase(item.substr(0, item.find_first_of(":=")));
    if (is_one_of(what, {"tag", "tag-detailed", "tag-fullname", "rank"})) {
      translation.job.label = true;
    } else if (what == "timestamp") {
      translation.stamps_time = true;
    } else if (is_one_of(what, {"merge", "merge-stderr-to-stdout"})) {
      translation.merges_streams = true;
    } else if (is_one_of(what, {"dir", "directory", "file", "filename"}) && item.find('=') == what.size()) {
      translation.output_folder = item.substr(what.size() + 1);
    } else if (!what.empty()) {
      return make_error("{} is not tag, timestamp, merge-stderr-to-stdout, dir=FOLDER or file=FOLDER", in_quotes(item));
    }
  }
  return {};
}

Done survive(Arguments values, T& translation) {
  const std::string kind = values.empty() ? "ulfm" : lowercase(values[0]);
  if (!is_one_of(kind, {"ulfm", "mpi", "yes", "no", "none"}))
    return make_error("{} is not ulfm or no", in_quotes(kind));
  translation.job.settings.emplace_back(kind.starts_with("no") ? "on_failure=abort" : "on_failure=continue");
  return {};
}

Done choose_initial_handler(Arguments values, T& translation) {
  std::string name = lowercase(values[0]);
  if (name == "fatal") name = "mpi_errors_are_fatal";
  if (name == "abort" || name == "return") name = "mpi_errors_" + name;
  if (!is_one_of(name, {"mpi_errors_are_fatal", "mpi_errors_abort", "mpi_errors_return"}))
    return make_error("{} is not mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return", in_quotes(values[0]));
  translation.job.environment.push_back(fmt::format("{}={}", wire::initial_handler_variable, name));
  return {};
}

constexpr auto honoured = std::to_array<Flag>({
    {"n np c", "N", "Ranks; default: one for each slot", store_for_program<&ProgramWords::ranks>},
    {"H host", "LIST", "Such as n1,n2:4; a bare name is one slot", add_hosts<false>},
    {"hosts hostlist hosts-group machine machines machinelist", "LIST", "The same, taken in order and round again",
     add_hosts<true>},
    {"hostfile", "FILE", "A bare name has its node's slots", set_hostfile<false>},
    {"f machinefile", "FILE", "A bare name is one slot; taken in order and round again", set_hostfile<true>},
    {"default-hostfile", "FILE", "For a job that has no other hosts", note<&T::default_hostfile>},
    {"nolocal skip-launch-node", "", "Pass over this node", mark<&T::avoids_this_node>},
    {"oversubscribe", "", "Allow more ranks than slots; the default", mark<&T::keeps_to_slots, false>},
    {"nooversubscribe", "", "Refuse them", mark<&T::keeps_to_slots>},
    {"N npernode", "N", "Ranks on each node", set_per_node<false>},
    {"pernode", "", "One rank on each node", set_per_node<false>},
    {"ppn perhost grr", "N", "Ranks on each node in turn", set_per_node<true>},
    {"map-by mapby", "POLICY", "slot, node, seq, rankfile, LEVEL or ppr:N:LEVEL, with :PE=N or :SPAN",
     note<&T::map_by>},
    {"rank-by rankby", "POLICY", "slot, node, fill, span or LEVEL", note<&T::rank_by>},
    {"bind-to bindto binding", "POLICY", "none, LEVEL, LEVEL:N, rr or user:LIST", note<&T::bind_to>},
    {"bynode rr", "", "As -map-by node", [](Arguments, T& t) { return map_by("node", t); }},
    {"byslot", "", "As -map-by slot", [](Arguments, T& t) { return map_by("slot", t); }},
    {"bycore", "", "As -map-by core", [](Arguments, T& t) { return map_by("core", t); }},
    {"npersocket", "N", "As -map-by ppr:N:socket",
     [](Arguments v, T& t) { return map_by("ppr:" + v[0] + ":socket", t); }},
    {"ppr", "N:LEVEL", "As -map-by ppr:N:LEVEL", [](Arguments v, T& t) { return map_by("ppr:" + v[0], t); }},
    {"bind-to-core", "", "As -bind-to core", [](Arguments, T& t) { return bind_to("core", t); }},
    {"bind-to-socket", "", "As -bind-to socket", [](Arguments, T& t) { return bind_to("socket", t); }},
    {"bind-to-none", "", "As -bind-to none", [](Arguments, T& t) { return bind_to("none", t); }},
    {"cpus-per-rank cpus-per-proc", "N", "As :PE=N", store<&JobWords::cores_per_rank>},
    {"g gpus-per-proc gpus-per-rank", "N", "Give each rank the N nearest GPUs", store<&JobWords::gpus_per_rank>},
    {"cpu-set cpu-list", "LIST", "The cores to use on each node, such as 0-3,8", note<&T::cpu_set>},
    {"use-hwthread-cpus", "", "Count hardware threads, not cores", mark<&T::threads_are_cpus>},
    {"rf rankfile", "FILE", "The node and cores of each rank", note<&T::rankfile>},
    {"report-bindings display-map display-devel-map display-diffable-map display-allocation display-devel-allocation "
     "print-rank-map",
     "", "Print the node and CPUs of each rank", turn_on<&JobWords::report_bindings>},
    {"display", "WHAT", "The same, for map, bindings or allocation", display},
    {"dry-run do-not-launch", "", "Print them, and run nothing", turn_on<&JobWords::dry_run>},
    {"topology", "FILE", "For -dry-run: hwloc's XML or synthetic description of the nodes", store<&JobWords::topology>},
    {"json", "", "For -dry-run: print for scripts", turn_on<&JobWords::json>},
    {"app configfile", "FILE", "A program and its flags on each line", note<&T::file_of_programs>},
    {"wdir wd", "DIR", "This program's working directory", store_for_program<&ProgramWords::directory>},
    {"gwdir", "DIR", "That of all programs", store<&JobWords::directory>},
    {"path gpath", "FOLDERS", "Where to look for the program first", note_for_program<&ProgramFlags::search_path>},
    {"x", "NAME[=VALUE]", "Set a variable; all of yours are passed on anyway", export_variable},
    {"env", "NAME VALUE", "Set a variable for this program", set_program_variable},
    {"genv", "NAME VALUE", "Set a variable for all programs", set_job_variable},
    {"envlist", "NAMES", "Pass only these on to this program", note_for_program<&ProgramFlags::inherited>},
    {"envnone", "", "Pass none on to this program", note_for_program<&ProgramFlags::inherited>},
    {"genvlist", "NAMES", "Pass only these on", limit_variables},
    {"genvnone", "", "Pass none on", limit_variables},
    {"stdin", "RANK|all|none", "Who reads standard input; default: 0", store<&JobWords::input>},
    {"s", "RANK|all|none", "The same", choose_reader},
    {"l tag-output prepend-rank", "", "Start each line of output with [RANK]", turn_on<&JobWords::label>},
    {"prepend-pattern", "PATTERN", "Or with this; %r is the rank, %h its host, %t the time", note<&T::label_pattern>},
    {"timestamp-output prepend-timestamp", "", "Start each line with the time", mark<&T::stamps_time>},
    {"merge-stderr-to-stdout", "", "Write errors to standard output", mark<&T::merges_streams>},
    {"output-filename output-directory", "FOLDER", "Copy output to FOLDER/1/rank.N/stdout and stderr",
     note<&T::output_folder>},
    {"output", "WHAT", "tag, timestamp, merge-stderr-to-stdout or dir=FOLDER", shape_output},
    {"outfile-pattern outfile", "PATTERN", "Write standard output to these files", note<&T::output_files>},
    {"errfile-pattern errfile", "PATTERN", "The same for standard error", note<&T::error_files>},
    {"timeout", "SECONDS", "End the job after this long; default: MPIEXEC_TIMEOUT", store<&JobWords::timeout>},
    {"with-ft", "ulfm", "Go on when ranks die, as with -set on_failure=continue", survive},
    {"disable-auto-cleanup enable-recovery", "", "The same", survive},
    {"initial-errhandler", "NAME", "That of MPI_COMM_WORLD, such as mpi_errors_return", choose_initial_handler},
    {"usize", "N", "MPI_UNIVERSE_SIZE", note<&T::universe_size>},
    {"iface", "NAME", "The interface or subnet for TCP between ranks", note<&T::networks>},
    {"report-pid", "FILE|-|+", "Write this process's id there, or to standard output or error", note<&T::pid_file>},
    {"mca gmca omca gomca", "KEY VALUE", "Honoured if it stands for a flag or setting, and passed on",
     [](Arguments v, T& t) { return take_parameter("OMPI_MCA_", v[0], v[1], t); }},
    {"prtemca", "KEY VALUE", "The same", [](Arguments v, T& t) { return take_parameter("PRTE_MCA_", v[0], v[1], t); }},
    {"pmixmca gpmixmca", "KEY VALUE", "The same",
     [](Arguments v, T& t) { return take_parameter("PMIX_MCA_", v[0], v[1], t); }},
    {"tune am amca", "FILES", "Of -x and -mca, or of KEY = VALUE",
     [](Arguments v, T& t) { return read_tune_files(v[0], t); }},
    {"set", "KEY=VALUE", "A job setting of mpid's", add_setting},
    {"check", "", "End the job at the program's first mistake in its use of MPI", turn_on<&JobWords::check>},
    {"-profile", "FILE", "Where the time goes: NAME.html, NAME.json, or - for a table", store<&JobWords::profile>},
    {"-trace", "FILE", "Write a timeline of the MPI calls, for Perfetto", store<&JobWords::trace>},
    {"no-daemon", "", "Run on this machine, as a child of the caller", turn_on<&JobWords::no_daemon>},
    {"version V info", "", "Print the version", mark<&T::wants_version>},
    {"help h", "", "Print this help", mark<&T::wants_help>},
});

constexpr auto meaningless = std::to_array<Flag>({
    {"allow-run-as-root envall genvall disable-recovery enable-auto-cleanup ordered-output", "", "Always so"},
    {"get-stack-traces report-state-on-timeout print-all-exitcodes", "", "A failure says what each rank was doing"},
    {"q quiet v verbose silent-abort show-progress d debug-devel debug-daemons debug-daemons-file "
     "leave-session-attached profile prot output-proctable",
     "", "A job that succeeds prints nothing of mpid's"},
    {"noprefix novm do-not-resolve use-regexp fwd-mpirun-port enable-instant-on-support disable-x pmi-port "
     "hybrid-hosts "
     "disable-hostname-propagation enable-hostname-propagation",
     "", "Of how other launchers reach nodes"},
    {"prefix launch-agent launcher launcher-exec bootstrap bootstrap-exec bootstrap-exec-args rmk demux localhost "
     "max-vm-size personality topolib branch-count",
     "VALUE", "The same"},
    {"memory-alloc-kinds", "KINDS", "A request that MPI may leave unmet"},
});

constexpr auto refused = std::to_array<Flag>({
    {"max-restarts continuous report-child-jobs-separately", "", "a program restarts its own ranks; see -with-ft"},
    {"dvm hnp terminate report-uri report-events", "", "mpid is the lasting service; see mpictl"},
    {"ompi-server nameserver", "", "published names are seen within one job; pass the port's name in a file"},
    {"preload-binary preload-files", "", "files are not copied to nodes"},
    {"debug debugger tv gdb gdb-args gdba xterm stop-on-exec stop-in-init stop-in-app", "",
     "start the debugger on mpirun, or as one of the job's programs"},
    {"gtool gtoolfile aps mps trace t check_mpi", "",
     "Intel's tools are not started; put the tool before the program, or use --check, --profile or --trace"},
    {"xml xml-file output-from enable-x", "", "output is passed on as it is"},
    {"gpu-subdevs-per-proc", "", "only whole GPUs are assigned, by -gpus-per-proc"},
    {"membind cpu-bind cf cartofile order-nodes rankmap display-topo", "",
     "use -map-by, -bind-to, a rankfile or numactl"},
    {"set-cwd-to-session-dir index-argv-by-rank", "", "use $MPID_SESSION_DIR and $MPID_RANK in a script"},
    {"soft arch file runtime-options forward-signals ilp64", "", "mpid has nothing like it"},
});

}  // namespace

std::span<const Flag> honoured_flags() { return honoured; }
std::span<const Flag> meaningless_flags() { return meaningless; }
std::span<const Flag> refused_flags() { return refused; }

}  // namespace mpid
