#include "libmpi/bindings/hints.hpp"
#include "libmpi/bindings/tools.hpp"

namespace mpid::bindings {
namespace {

// By CallbackSafety.
constexpr std::array<MPI_T_cb_safety, 4> safety_levels = {MPI_T_CB_REQUIRE_NONE, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                                          MPI_T_CB_REQUIRE_THREAD_SAFE,
                                                          MPI_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};
constexpr int clock_source = 0;
constexpr MPI_Count ticks_in_a_second = 1'000'000'000;

MPI_T_cb_safety abi_safety(tools::CallbackSafety safety) { return safety_levels[static_cast<std::size_t>(safety)]; }

std::size_t checked_safety(MPI_T_cb_safety safety) {
  const auto* found = std::ranges::find(safety_levels, safety);
  refuse_unless(found != safety_levels.end(), MPI_T_ERR_INVALID);
  return found - safety_levels.begin();
}

// The enumeration that names the elements of an event has the address of that event's type.
const tools::EventType& checked_enumeration(MPI_T_enum enumtype) {
  const std::span<const tools::EventType> types = tools::event_types();
  return *checked_position(types, enumtype);
}

const std::shared_ptr<tools::EventListener>& checked_listener(MPI_T_event_registration registration) {
  const auto& listeners = tools::state().listeners;
  const auto found =
      std::ranges::find(listeners, static_cast<void*>(registration), &std::shared_ptr<tools::EventListener>::get);
  refuse_unless(found != listeners.end(), MPI_T_ERR_INVALID_HANDLE);
  return *found;
}

// An event instance is valid only during the callback that received it.
const tools::Event& checked_event(MPI_T_event_instance instance) {
  refuse_unless(instance != nullptr, MPI_T_ERR_INVALID_HANDLE);
  return *static_cast<const tools::Event*>(static_cast<void*>(instance));
}

// Events take no hints.
void store_empty_info(MPI_Info* info) {
  if (info != nullptr) give_info(make_ref<attached::Info>(), info);
}

int mpi_t_enum_get_info(MPI_T_enum enumtype, int* num, char* name, int* name_len) {
  return tool_call([&] {
    const tools::EventType& type = checked_enumeration(enumtype);
    store_optional(num, type.elements.size());
    store_optional_text(name, name_len, type.name);
  });
}

int mpi_t_enum_get_item(MPI_T_enum enumtype, int index, int* value, char* name, int* name_len) {
  return tool_call([&] {
    store_optional_text(name, name_len, checked_item(checked_enumeration(enumtype).elements, index));
    store_optional(value, index);
  });
}

int mpi_t_source_get_num(int* num_sources) {
  return tool_call([&] { store(num_sources, clock_source + 1); });
}

int mpi_t_source_get_info(int source_index, char* name, int* name_len, char* desc, int* desc_len,
                          MPI_T_source_order* ordering, MPI_Count* ticks_per_second, MPI_Count* max_ticks,
                          MPI_Info* info) {
  return tool_call([&] {
    refuse_unless(source_index == clock_source, MPI_T_ERR_INVALID_INDEX);
    store_optional_text(name, name_len, "calls");
    store_optional_text(desc, desc_len, "The program's MPI calls, timed by the node's monotonic clock.");
    store_optional(ordering, MPI_T_SOURCE_UNORDERED);  // threads may raise events out of order
    store_optional(ticks_per_second, ticks_in_a_second);
    store_optional(max_ticks, INT64_MAX);
    store_empty_info(info);
  });
}

int mpi_t_source_get_timestamp(int source_index, MPI_Count* timestamp) {
  return tool_call([&] {
    refuse_unless(source_index == clock_source, MPI_T_ERR_INVALID_INDEX);
    store(timestamp, tools::event_clock_ns());
  });
}

int mpi_t_event_get_num(int* num_events) {
  return tool_call([&] { store(num_events, tools::event_types().size()); });
}

int mpi_t_event_get_index(const char* name, int* event_index) {
  return tool_call([&] { store(event_index, index_of_name(tools::event_types(), name, &tools::EventType::name)); });
}

int mpi_t_event_get_info(int event_index, char* name, int* name_len, int* verbosity, MPI_Datatype* datatypes,
                         MPI_Aint* displacements, int* num_elements, MPI_T_enum* enumtype, MPI_Info* info, char* desc,
                         int* desc_len, int* bind) {
  return tool_call([&] {
    const tools::EventType& type = checked_item(tools::event_types(), event_index);
    store_optional_text(name, name_len, type.name);
    store_optional_text(desc, desc_len, type.help);
    store_optional(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    store_optional(enumtype, tool_handle<MPI_T_enum>(&type));
    store_optional(bind, MPI_T_BIND_NO_OBJECT);
    store_empty_info(info);
    if (num_elements == nullptr) return;
    const int room = std::exchange(*num_elements, static_cast<int>(type.elements.size()));
    for (int index = 0; index < std::min(room, *num_elements); ++index) {
      if (datatypes != nullptr) datatypes[index] = MPI_INT;
      if (displacements != nullptr) displacements[index] = static_cast<MPI_Aint>(index * sizeof(int));
    }
  });
}

int mpi_t_event_handle_alloc(int event_index, void* /*obj_handle*/, MPI_Info info,
                             MPI_T_event_registration* registration) {
  return tool_call([&] {
    const auto listener = std::make_shared<tools::EventListener>(checked_item(tools::event_types(), event_index));
    checked_hints(info);
    store(registration, tool_handle<MPI_T_event_registration>(listener.get()));
    tools::state().listeners.push_back(listener);
  });
}

int mpi_t_event_handle_free(MPI_T_event_registration registration, void* user_data,
                            MPI_T_event_free_cb_function* function) {
  std::shared_ptr<tools::EventListener> listener;
  const int result = tool_call([&] {
    listener = checked_listener(registration);
    std::erase(tools::state().listeners, listener);
    if (function != nullptr) listener->on_free = [=] { function(registration, MPI_T_CB_REQUIRE_NONE, user_data); };
  });
  const Unlocked unlocked;
  listener.reset();
  return result;
}

int mpi_t_event_handle_set_info(MPI_T_event_registration registration, MPI_Info info) {
  return tool_call([&] {
    checked_listener(registration);
    checked_hints(info);
  });
}

int mpi_t_event_handle_get_info(MPI_T_event_registration registration, MPI_Info* info_used) {
  return tool_call([&] {
    checked_listener(registration);
    give_info(make_ref<attached::Info>(), info_used);
  });
}

int mpi_t_event_callback_set_info(MPI_T_event_registration registration, MPI_T_cb_safety safety, MPI_Info info) {
  const int result = tool_call([&] { checked_safety(safety); });
  return result != MPI_SUCCESS ? result : mpi_t_event_handle_set_info(registration, info);
}

int mpi_t_event_callback_get_info(MPI_T_event_registration registration, MPI_T_cb_safety safety, MPI_Info* info_used) {
  const int result = tool_call([&] { checked_safety(safety); });
  return result != MPI_SUCCESS ? result : mpi_t_event_handle_get_info(registration, info_used);
}

int mpi_t_event_register_callback(MPI_T_event_registration registration, MPI_T_cb_safety safety, MPI_Info info,
                                  void* user_data, MPI_T_event_cb_function* function) {
  return tool_call([&] {
    tools::EventCallbacks& callbacks = checked_listener(registration)->callbacks;
    tools::EventCallbacks::Callback& callback = callbacks.by_safety[checked_safety(safety)];
    checked_hints(info);
    callback = nullptr;
    if (function == nullptr) return;
    callbacks.user_data = user_data;
    callback = [=](const tools::Event& event, tools::CallbackSafety needed) {
      function(tool_handle<MPI_T_event_instance>(&event), registration, abi_safety(needed), user_data);
    };
  });
}

int mpi_t_event_set_dropped_handler(MPI_T_event_registration registration, MPI_T_event_dropped_cb_function* function) {
  return tool_call([&] {
    tools::EventCallbacks& callbacks = checked_listener(registration)->callbacks;
    callbacks.on_dropped = nullptr;
    if (function == nullptr) return;
    callbacks.on_dropped = [=](tools::CallbackSafety needed, void* user_data) {
      function(1, registration, clock_source, abi_safety(needed), user_data);
    };
  });
}

int mpi_t_event_read(MPI_T_event_instance instance, int element_index, void* buffer) {
  return tool_call(
      [&] { store(static_cast<int*>(buffer), checked_item(checked_event(instance).data, element_index)); });
}

int mpi_t_event_copy(MPI_T_event_instance instance, void* buffer) {
  return tool_call(
      [&] { store_array(static_cast<int*>(buffer), INT32_MAX, checked_event(instance).data, "the buffer"); });
}

int mpi_t_event_get_timestamp(MPI_T_event_instance instance, MPI_Count* event_timestamp) {
  return tool_call([&] { store(event_timestamp, checked_event(instance).time_ns); });
}

int mpi_t_event_get_source(MPI_T_event_instance instance, int* source_index) {
  return tool_call([&] {
    checked_event(instance);
    store(source_index, clock_source);
  });
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/tool_events.inc"
