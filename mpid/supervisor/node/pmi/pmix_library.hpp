// OpenPMIx's server, which is loaded only for the jobs that need it. A process can start it once, and never stops it:
// that may hang on a rank which has died, and all its files are in the session directory.
#pragma once

#include <pmix.h>
#include <pmix_server.h>

#include <cstdint>
#include <string>
#include <vector>

#include "mpid/base/shared_library.hpp"
#include "mpid/supervisor/node/context/local_world.hpp"

namespace mpid {

struct PmixLibrary {
  SharedLibrary library{"libpmix.so.2"};
  MPID_IMPORT(PMIx_Error_string);
  MPID_IMPORT(PMIx_Register_event_handler);
  MPID_IMPORT(PMIx_server_init);
  MPID_IMPORT(PMIx_server_register_nspace);
  MPID_IMPORT(PMIx_server_register_client);
  MPID_IMPORT(PMIx_server_setup_fork);
  MPID_IMPORT(PMIx_server_dmodex_request);
};

const PmixLibrary& pmix_library();  // the first call loads it

// All that PMIx is told about the job.
struct PmixJob {
  std::string name;
  LocalWorld layout;
  std::vector<std::string> nodes;  // numbered as in `layout`
  std::uint32_t universe_size = 0;
  std::string folder;
};

using PmixVariables = std::vector<std::vector<std::string>>;  // by local rank: how it finds the server

// It blocks. The library then calls `callbacks` and `on_lost_client` on a thread of its own.
Result<PmixVariables> start_pmix(const PmixJob& job, pmix_server_module_t& callbacks,
                                 pmix_notification_fn_t on_lost_client);

pmix_proc_t pmix_process(const std::string& job_name, std::uint32_t rank);

}  // namespace mpid
