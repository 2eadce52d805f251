// libibverbs, which is loaded only on a machine that has a device. Posting and polling are inline functions of its
// header that call the provider directly, so they need no entry here.
#pragma once

#include <infiniband/verbs.h>

#include <cstdint>
#include <memory>
#include <span>

#include "mpid/base/shared_library.hpp"

// These macros would call functions that we do not link.
#undef ibv_query_port
#undef ibv_reg_mr

namespace mpid::transport::verbs {

struct Library {
  SharedLibrary library{"libibverbs.so.1"};
  MPID_IMPORT(ibv_fork_init);
  MPID_IMPORT(ibv_get_device_list);
  MPID_IMPORT(ibv_free_device_list);
  MPID_IMPORT(ibv_get_device_name);
  MPID_IMPORT(ibv_open_device);
  MPID_IMPORT(ibv_close_device);
  MPID_IMPORT(ibv_query_device);
  MPID_IMPORT(ibv_query_port);
  MPID_IMPORT(ibv_alloc_pd);
  MPID_IMPORT(ibv_dealloc_pd);
  MPID_IMPORT(ibv_reg_mr);
  MPID_IMPORT(ibv_dereg_mr);
  MPID_IMPORT(ibv_create_comp_channel);
  MPID_IMPORT(ibv_destroy_comp_channel);
  MPID_IMPORT(ibv_create_cq);
  MPID_IMPORT(ibv_destroy_cq);
  MPID_IMPORT(ibv_get_cq_event);
  MPID_IMPORT(ibv_ack_cq_events);
  MPID_IMPORT(ibv_create_srq);
  MPID_IMPORT(ibv_destroy_srq);
  MPID_IMPORT(ibv_create_qp);
  MPID_IMPORT(ibv_modify_qp);
  MPID_IMPORT(ibv_destroy_qp);
  MPID_IMPORT(ibv_get_async_event);
  MPID_IMPORT(ibv_ack_async_event);
  MPID_IMPORT(ibv_wc_status_str);
  MPID_IMPORT(ibv_event_type_str);
  Result<void> loaded = library.status();

  // These are null in an old library.
  MPID_IMPORT(ibv_is_fork_initialized);
  MPID_IMPORT(ibv_reg_mr_iova2);
};

inline const Library& library() {
  static const Library& only = *new Library;  // exit hooks may still send
  return only;
}

struct Release {
  void operator()(ibv_device** list) const { library().ibv_free_device_list(list); }
  void operator()(ibv_context* context) const { library().ibv_close_device(context); }
  void operator()(ibv_pd* domain) const { library().ibv_dealloc_pd(domain); }
  void operator()(ibv_mr* region) const { library().ibv_dereg_mr(region); }
  void operator()(ibv_comp_channel* channel) const { library().ibv_destroy_comp_channel(channel); }
  void operator()(ibv_cq* queue) const { library().ibv_destroy_cq(queue); }
  void operator()(ibv_srq* queue) const { library().ibv_destroy_srq(queue); }
  void operator()(ibv_qp* pair) const { library().ibv_destroy_qp(pair); }
};

template <class T>
using Owned = std::unique_ptr<T, Release>;

// Relaxed ordering lets a device's writes pass each other on their way to memory, which some processors need for the
// full rate. A completion never passes them, so it is safe for memory that is looked at only after one.
enum class Ordering : std::uint8_t { strict, relaxed };

// Null if it fails. A kernel or device that has no relaxed ordering ignores the wish.
inline Owned<ibv_mr> register_region(ibv_pd* domain, std::span<const std::byte> memory, unsigned access,
                                     Ordering ordering) {
  void* start = const_cast<std::byte*>(memory.data());
  if (ordering == Ordering::strict || library().ibv_reg_mr_iova2 == nullptr)
    return Owned<ibv_mr>{library().ibv_reg_mr(domain, start, memory.size(), static_cast<int>(access))};
  return Owned<ibv_mr>{library().ibv_reg_mr_iova2(domain, start, memory.size(), reinterpret_cast<std::uintptr_t>(start),
                                                  access | IBV_ACCESS_RELAXED_ORDERING)};
}

// For the functions that return their errno.
inline Result<void> outcome(const char* function, int error_number) {
  if (error_number == 0) return {};
  if (error_number > 0) errno = error_number;
  return errno_error("{}", function);
}

}  // namespace mpid::transport::verbs
