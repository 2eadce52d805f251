#include "mpid/supervisor/node/pmi/pmix_library.hpp"

#include <unistd.h>

#include <cstdlib>
#include <list>

#include "mpid/base/text.hpp"

namespace mpid {
namespace {

// A list of attributes that owns what they point to. The library copies what it keeps. Its own helpers for this are
// macros in one version and functions in the next.
class Attributes {
 public:
  void add(const char* key, std::uint32_t number) { append(key, PMIX_UINT32).data.uint32 = number; }
  void add_short(const char* key, std::size_t number) {
    append(key, PMIX_UINT16).data.uint16 = static_cast<std::uint16_t>(number);
  }
  void add_rank(const char* key, std::uint32_t rank) { append(key, PMIX_PROC_RANK).data.rank = rank; }
  void add_flag(const char* key) { append(key, PMIX_BOOL).data.flag = true; }
  void add(const char* key, std::string text) {
    append(key, PMIX_STRING).data.string = texts_.emplace_back(std::move(text)).data();
  }
  void add(const char* key, Attributes group) {
    Attributes& kept = groups_.emplace_back(std::move(group));
    append(key, PMIX_DATA_ARRAY).data.darray =
        &arrays_.emplace_back(pmix_data_array_t{.type = PMIX_INFO, .size = kept.size(), .array = kept.data()});
  }

  pmix_info_t* data() { return list_.data(); }
  std::size_t size() const { return list_.size(); }

 private:
  pmix_value_t& append(const char* key, pmix_data_type_t type) {
    pmix_info_t& info = list_.emplace_back();
    std::string_view{key}.copy(info.key, PMIX_MAX_KEYLEN);
    info.value.type = type;
    return info.value;
  }

  std::vector<pmix_info_t> list_;
  std::list<std::string> texts_;
  std::list<Attributes> groups_;
  std::list<pmix_data_array_t> arrays_;
};

Result<void> check(pmix_status_t status, const char* step) {
  if (status == PMIX_SUCCESS || status == PMIX_OPERATION_SUCCEEDED) return {};
  return make_error("{}: {}", step, pmix_library().PMIx_Error_string(status));
}

std::uint32_t own_node(const PmixJob& job) { return job.layout.node_of_rank[job.layout.ranks[0]]; }

Attributes describe_server(const PmixJob& job) {
  Attributes server;
  server.add(PMIX_SERVER_NSPACE, job.name + "-server");
  server.add_rank(PMIX_SERVER_RANK, own_node(job));
  server.add(PMIX_HOSTNAME, job.nodes[own_node(job)]);
  server.add_flag(PMIX_HOSTNAME_KEEP_FQDN);
  server.add(PMIX_NODEID, own_node(job));
  server.add(PMIX_SERVER_TMPDIR, job.folder);
  server.add(PMIX_SYSTEM_TMPDIR, job.folder);
  return server;
}

void describe_programs(const PmixJob& job, Attributes& all) {
  const auto& programs = job.layout.plan.programs();
  all.add(PMIX_JOB_NUM_APPS, static_cast<std::uint32_t>(programs.size()));
  std::uint32_t first_rank = 0;
  for (int number = 0; number < programs.size(); ++number) {
    const std::uint32_t ranks = programs.size() == 1 ? job.layout.size() : programs[number].ranks();
    Attributes program;
    program.add(PMIX_APPNUM, static_cast<std::uint32_t>(number));
    program.add(PMIX_APP_SIZE, ranks);
    program.add_rank(PMIX_APPLDR, first_rank);
    program.add(PMIX_WDIR, programs[number].directory());
    all.add(PMIX_APP_INFO_ARRAY, std::move(program));
    first_rank += ranks;
  }
}

// The library works out the rest about the ranks of other nodes from the two maps.
void describe_ranks(const PmixJob& job, Attributes& all) {
  std::vector<std::string> ranks_of_node(job.nodes.size());
  for (std::uint32_t rank = 0; rank < job.layout.size(); ++rank) {
    std::string& list = ranks_of_node[job.layout.node_of_rank[rank]];
    list += fmt::format("{}{}", list.empty() ? "" : ",", rank);
  }
  all.add(PMIX_NODE_MAP, join(job.nodes, ","));
  all.add(PMIX_PROC_MAP, join(ranks_of_node, ";"));
  std::vector<std::size_t> next_local_rank(job.nodes.size());
  for (std::uint32_t rank = 0; rank < job.layout.size(); ++rank) {
    const std::uint32_t node = job.layout.node_of_rank[rank];
    const std::size_t local_rank = next_local_rank[node]++;
    Attributes one;
    one.add_rank(PMIX_RANK, rank);
    one.add_rank(PMIX_GLOBAL_RANK, rank);
    one.add(PMIX_APPNUM, job.layout.program_of(rank));
    one.add_short(PMIX_LOCAL_RANK, local_rank);
    one.add_short(PMIX_NODE_RANK, local_rank);
    one.add(PMIX_NODEID, node);
    one.add(PMIX_HOSTNAME, job.nodes[node]);
    all.add(PMIX_PROC_DATA, std::move(one));
  }
}

Attributes describe_job(const PmixJob& job) {
  Attributes all;
  all.add(PMIX_JOBID, job.name);
  all.add(PMIX_JOB_SIZE, job.layout.size());
  all.add(PMIX_UNIV_SIZE, job.universe_size);
  all.add(PMIX_MAX_PROCS, job.universe_size);
  all.add(PMIX_TMPDIR, job.folder);
  all.add(PMIX_NSDIR, job.folder);
  all.add_flag(PMIX_TDIR_RMCLEAN);
  describe_programs(job, all);
  describe_ranks(job, all);
  return all;
}

Result<std::vector<std::string>> admit(const pmix_proc_t& process) {
  const PmixLibrary& pmix = pmix_library();
  char** entries = nullptr;
  Result<void> step =
      check(pmix.PMIx_server_register_client(&process, ::geteuid(), ::getegid(), nullptr, nullptr, nullptr),
            "PMIx_server_register_client");
  if (step) step = check(pmix.PMIx_server_setup_fork(&process, &entries), "PMIx_server_setup_fork");
  if (!step) return step.error();
  std::vector<std::string> variables;
  for (char** entry = entries; entry != nullptr && *entry != nullptr; ++entry) {
    variables.emplace_back(*entry);
    std::free(*entry);
  }
  std::free(static_cast<void*>(entries));
  return variables;
}

}  // namespace

const PmixLibrary& pmix_library() {
  static const PmixLibrary library;
  return library;
}

Result<PmixVariables> start_pmix(const PmixJob& job, pmix_server_module_t& callbacks,
                                 pmix_notification_fn_t on_lost_client) {
  const PmixLibrary& pmix = pmix_library();
  if (const Result<void> loaded = pmix.library.status(); !loaded) return loaded.error();
  Attributes server = describe_server(job);
  Result<void> step = check(pmix.PMIx_server_init(&callbacks, server.data(), server.size()), "PMIx_server_init");
  if (!step) return step.error();

  pmix_status_t lost = PMIX_ERR_LOST_CONNECTION;
  const pmix_status_t handler =
      pmix.PMIx_Register_event_handler(&lost, 1, nullptr, 0, on_lost_client, nullptr, nullptr);
  if (handler < 0) step = check(handler, "PMIx_Register_event_handler");
  Attributes all = describe_job(job);
  if (step) {
    step = check(
        pmix.PMIx_server_register_nspace(pmix_process(job.name, 0).nspace, static_cast<int>(job.layout.ranks.size()),
                                         all.data(), all.size(), nullptr, nullptr),
        "PMIx_server_register_nspace");
  }
  if (!step) return step.error();
  PmixVariables variables;
  for (const std::uint32_t rank : job.layout.ranks) {
    Result<std::vector<std::string>> admitted = admit(pmix_process(job.name, rank));
    if (!admitted) return admitted.error();
    variables.push_back(std::move(*admitted));
  }
  return variables;
}

pmix_proc_t pmix_process(const std::string& job_name, std::uint32_t rank) {
  pmix_proc_t process{.rank = rank};
  job_name.copy(process.nspace, PMIX_MAX_NSLEN);
  return process;
}

}  // namespace mpid
