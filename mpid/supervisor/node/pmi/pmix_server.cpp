#include "mpid/supervisor/node/pmi/pmix_server.hpp"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <set>
#include <span>

#include "mpid/base/quantity.hpp"
#include "mpid/event/lifetime.hpp"
#include "mpid/supervisor/node/pmi/handshake_guard.hpp"
#include "mpid/supervisor/node/pmi/pmix_library.hpp"

namespace mpid {
namespace {

// A request for data from OpenPMIx, which must be answered exactly once.
struct DataRequest {
  pmix_modex_cbfunc_t callback;
  void* state;

  void answer(pmix_status_t status, const std::string& data = {}) const {
    auto* kept = new std::string{data};
    const auto release = [](void* copy) { delete static_cast<std::string*>(copy); };
    callback(status, kept->empty() ? nullptr : kept->data(), kept->size(), state, release, kept);
  }
};

}  // namespace

class PmixServer::Host {
 public:
  explicit Host(LinkedWorld& linked) : world(linked) {}

  void fence(const std::set<pmix_rank_t>& ranks, std::string data, DataRequest request) {
    const std::vector<std::uint32_t>& node_of_rank = world.layout().node_of_rank;
    std::set<std::uint32_t> nodes;
    std::string kind = "PMIx";
    if (ranks.empty() || *ranks.rbegin() >= node_of_rank.size()) {  // a wildcard
      nodes.insert(node_of_rank.begin(), node_of_rank.end());
    } else {
      for (const pmix_rank_t rank : ranks) {
        nodes.insert(node_of_rank[rank]);
        kind += fmt::format(",{}", rank);
      }
    }
    world.fence(kind, static_cast<std::uint32_t>(nodes.size()), std::move(data),
                [request](const std::string& all) { request.answer(PMIX_SUCCESS, all); });
  }

  void fetch(pmix_rank_t rank, DataRequest request) {
    if (rank >= world.layout().size()) {
      request.answer(PMIX_ERR_NOT_FOUND);
      return;
    }
    protocol::ToLead message;
    message.mutable_fetch()->set_rank(rank);
    message.mutable_fetch()->set_ticket(next_ticket);
    fetches.emplace(next_ticket++, request);
    world.job().send(std::move(message));
  }

  void send_back(protocol::Fetch fetch) const {
    protocol::ToLead message;
    fetch.set_answered(true);
    *message.mutable_fetch() = std::move(fetch);
    world.job().send(std::move(message));
  }

  LinkedWorld& world;
  PmixVariables variables;
  std::map<std::uint64_t, DataRequest> fetches;  // by ticket
  std::vector<protocol::Fetch> early_fetches;    // from nodes that have started sooner
  std::uint64_t next_ticket = 0;
  std::optional<HandshakeGuard> guard;
  Lifetime lifetime;
};

namespace {

using Host = PmixServer::Host;
using Action = wire::Name::Action;

// The library's thread outlives the host and the loop.
std::mutex host_mutex;
Host* the_host = nullptr;

void on_loop(std::function<void(Host&)> work) {
  const std::lock_guard lock{host_mutex};
  if (the_host == nullptr) return;
  the_host->world.job().loop.post(the_host->lifetime, [host = the_host, work = std::move(work)] { work(*host); });
}

void for_rank(const pmix_proc_t* process, std::function<void(LinkedWorld&, std::size_t local_rank)> work) {
  on_loop([process = *process, work = std::move(work)](Host& host) {
    const std::optional<std::size_t> local_rank = host.world.layout().local_rank_of(process.rank);
    if (local_rank && host.world.name() == process.nspace) work(host.world, *local_rank);
  });
}

// The rank goes on only after the work is posted, so the loop learns of it before it learns of the rank's exit.
pmix_status_t client_connected(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  for_rank(process,
           [](LinkedWorld& world, std::size_t local_rank) { world.begin(local_rank, protocol::RankId::PMIX); });
  return PMIX_OPERATION_SUCCEEDED;
}

pmix_status_t client_finalized(const pmix_proc_t* process, void*, pmix_op_cbfunc_t, void*) {
  for_rank(process, &LinkedWorld::finalize);
  return PMIX_OPERATION_SUCCEEDED;
}

void client_lost(std::size_t, pmix_status_t, const pmix_proc_t* source, pmix_info_t*, std::size_t, pmix_info_t*,
                 std::size_t, pmix_event_notification_cbfunc_fn_t done, void* state) {
  if (source != nullptr) for_rank(source, &LinkedWorld::program_exited);
  if (done != nullptr) done(PMIX_EVENT_ACTION_COMPLETE, nullptr, 0, nullptr, nullptr, state);
}

void log_text(const pmix_proc_t* process, const pmix_info_t* entries, std::size_t count, const pmix_info_t*,
              std::size_t, pmix_op_cbfunc_t callback, void* state) {
  for (const pmix_info_t& entry : std::span{entries, count}) {
    if (entry.value.type != PMIX_STRING || entry.value.data.string == nullptr) continue;
    for_rank(process, [text = std::string{entry.value.data.string}](LinkedWorld& world, std::size_t local_rank) {
      world.print_error(local_rank, text);
    });
  }
  if (callback != nullptr) on_loop([callback, state](Host&) { callback(PMIX_SUCCESS, state); });
}

pmix_status_t abort_job(const pmix_proc_t* process, void*, int code, const char*, pmix_proc_t*, std::size_t,
                        pmix_op_cbfunc_t callback, void* state) {
  const auto dismiss = [callback, state] {
    if (callback != nullptr) callback(PMIX_SUCCESS, state);
  };
  for_rank(process,
           [code, dismiss](LinkedWorld& world, std::size_t local_rank) { world.abort(local_rank, code, dismiss); });
  return PMIX_SUCCESS;
}

pmix_status_t fence(const pmix_proc_t* processes, std::size_t count, const pmix_info_t*, std::size_t, char* data,
                    std::size_t bytes, pmix_modex_cbfunc_t callback, void* state) {
  std::set<pmix_rank_t> ranks;
  for (std::size_t index = 0; index < count; ++index) ranks.insert(processes[index].rank);
  on_loop([ranks, own = data == nullptr ? std::string{} : std::string{data, bytes}, callback, state](Host& host) {
    host.fence(ranks, own, {callback, state});
  });
  return PMIX_SUCCESS;
}

pmix_status_t direct_modex(const pmix_proc_t* process, const pmix_info_t*, std::size_t, pmix_modex_cbfunc_t callback,
                           void* state) {
  on_loop([process = *process, callback, state](Host& host) {
    host.fetch(host.world.name() == process.nspace ? process.rank : PMIX_RANK_UNDEF, {callback, state});
  });
  return PMIX_SUCCESS;
}

void fetched(pmix_status_t status, char* data, std::size_t bytes, void* question) {
  const std::unique_ptr<protocol::Fetch> fetch{static_cast<protocol::Fetch*>(question)};
  fetch->set_status(bytes > max_fence_bytes ? PMIX_ERR_OUT_OF_RESOURCE : status);
  if (data != nullptr && bytes <= max_fence_bytes) fetch->set_data(data, bytes);
  on_loop([answer = *fetch](Host& host) { host.send_back(answer); });
}

pmix_status_t change_name(const pmix_proc_t* process, const wire::Name& question, pmix_status_t refusal,
                          pmix_op_cbfunc_t callback, void* state) {
  for_rank(process, [=](LinkedWorld& world, std::size_t local_rank) {
    world.ask(local_rank, question,
              [=](const protocol::RankAnswer& answer) { callback(answer.ok() ? PMIX_SUCCESS : refusal, state); });
  });
  return PMIX_SUCCESS;
}

// Among the attributes, the name is the one whose key is not one of PMIx's own.
pmix_status_t publish(const pmix_proc_t* process, const pmix_info_t* attributes, std::size_t count,
                      pmix_op_cbfunc_t callback, void* state) {
  const auto is_name = [](const pmix_info_t& each) { return !std::string_view{each.key}.starts_with("pmix."); };
  const pmix_info_t* end = attributes + count;
  const pmix_info_t* name = std::find_if(attributes, end, is_name);
  if (std::count_if(attributes, end, is_name) != 1 || name->value.type != PMIX_STRING ||
      name->value.data.string == nullptr) {
    return PMIX_ERR_NOT_SUPPORTED;
  }
  return change_name(process, {Action::publish, name->key, name->value.data.string}, PMIX_ERR_DUPLICATE_KEY, callback,
                     state);
}

bool is_one_key(char* const* keys) { return keys != nullptr && keys[0] != nullptr && keys[1] == nullptr; }

pmix_status_t unpublish(const pmix_proc_t* process, char** keys, const pmix_info_t*, std::size_t,
                        pmix_op_cbfunc_t callback, void* state) {
  if (!is_one_key(keys)) return PMIX_ERR_NOT_SUPPORTED;
  return change_name(process, {Action::unpublish, keys[0]}, PMIX_ERR_NOT_FOUND, callback, state);
}

pmix_status_t look_up(const pmix_proc_t* process, char** keys, const pmix_info_t* directives, std::size_t count,
                      pmix_lookup_cbfunc_t callback, void* state) {
  // Open MPI waits for a name when it connects through a port, and would go on to wait for more that we do not serve.
  if (std::any_of(directives, directives + count, [](auto& each) { return std::string_view{each.key} == PMIX_WAIT; })) {
    for_rank(process, [](LinkedWorld& world, std::size_t local_rank) { world.refuse(local_rank, "MPI_Comm_connect"); });
    return PMIX_SUCCESS;
  }
  if (!is_one_key(keys)) return PMIX_ERR_NOT_SUPPORTED;
  const auto reply = [asker = *process, key = std::string{keys[0]}, callback,
                      state](const protocol::RankAnswer& answer) {
    std::string port = answer.text();
    pmix_pdata_t found{.proc = asker, .value = {.type = PMIX_STRING, .data = {.string = port.data()}}};
    key.copy(found.key, PMIX_MAX_KEYLEN);
    answer.ok() ? callback(PMIX_SUCCESS, &found, 1, state) : callback(PMIX_ERR_NOT_FOUND, nullptr, 0, state);
  };
  for_rank(process, [question = wire::Name{Action::look_up, keys[0]}, reply](
                        LinkedWorld& world, std::size_t local_rank) { world.ask(local_rank, question, reply); });
  return PMIX_SUCCESS;
}

pmix_status_t spawn(const pmix_proc_t* process, const pmix_info_t*, std::size_t, const pmix_app_t*, std::size_t,
                    pmix_spawn_cbfunc_t, void*) {
  for_rank(process, [](LinkedWorld& world, std::size_t local_rank) { world.refuse(local_rank, "MPI_Comm_spawn"); });
  return PMIX_SUCCESS;
}

// As in PMIX_SERVER_URI41=name.0;tcp4://127.0.0.1:40000
std::optional<std::uint16_t> port_in(const PmixVariables& variables) {
  for (const std::string& entry : variables.empty() ? std::vector<std::string>{} : variables.front()) {
    const Result<std::uint64_t> port = parse_number(entry.substr(entry.rfind(':') + 1), 1, UINT16_MAX);
    if (entry.starts_with("PMIX_SERVER_URI") && port) return static_cast<std::uint16_t>(*port);
  }
  return std::nullopt;
}

pmix_server_module_t callbacks{.client_connected = client_connected,
                               .client_finalized = client_finalized,
                               .abort = abort_job,
                               .fence_nb = fence,
                               .direct_modex = direct_modex,
                               .publish = publish,
                               .lookup = look_up,
                               .unpublish = unpublish,
                               .spawn = spawn,
                               .log = log_text};

}  // namespace

PmixServer::PmixServer(LinkedWorld& world) : host_(std::make_unique<Host>(world)) {
  const std::lock_guard lock{host_mutex};
  the_host = host_.get();
}

PmixServer::~PmixServer() {
  const std::lock_guard lock{host_mutex};
  the_host = nullptr;
}

void PmixServer::start(std::vector<std::string> nodes, std::function<void(const Result<void>&)> done) {
  // The other stores are in shared memory, with a layout that depends on the version, and ranks bring their own.
  ::setenv("PMIX_MCA_gds", "hash", 1);
  const LinkedWorld& world = host_->world;
  const PmixJob job{.name = world.name(),
                    .layout = world.layout(),
                    .nodes = std::move(nodes),
                    .universe_size = world.universe_size(),
                    .folder = world.folder()};
  const auto started = [this, done = std::move(done)](Result<PmixVariables> variables) {
    if (variables) host_->variables = std::move(*variables);
    if (const std::optional<std::uint16_t> port = port_in(host_->variables))
      host_->guard.emplace(host_->world.job().loop, *port);
    for (const protocol::Fetch& fetch : std::exchange(host_->early_fetches, {})) take(fetch);
    done(variables ? Result<void>{} : variables.error());
  };
  world.job().loop.offload(host_->lifetime, [job] { return start_pmix(job, callbacks, client_lost); }, started);
}

const std::vector<std::string>& PmixServer::variables_of(std::size_t local_rank) const {
  return host_->variables[local_rank];
}

void PmixServer::take(const protocol::Fetch& fetch) {
  if (fetch.answered()) {
    if (const auto asked = host_->fetches.extract(fetch.ticket())) asked.mapped().answer(fetch.status(), fetch.data());
    return;
  }
  if (host_->variables.empty()) {
    host_->early_fetches.push_back(fetch);
    return;
  }
  const pmix_proc_t process = pmix_process(host_->world.name(), fetch.rank());
  auto* question = new protocol::Fetch{fetch};
  const pmix_status_t status = pmix_library().PMIx_server_dmodex_request(&process, fetched, question);
  if (status != PMIX_SUCCESS) fetched(status, nullptr, 0, question);
}

}  // namespace mpid
