#include <array>
#include <numeric>

#include "libmpi/bindings/tools.hpp"

namespace mpid::bindings {
namespace {

constexpr int max_setting_bytes = 256;

// Each category has all the items of one kind.
struct Category {
  const char* name;
  const char* help;
};

constexpr std::array<Category, 3> all_categories = {{
    {"settings", "The settings of the job, as `mpictl config` shows them."},
    {"counters", "What the messaging engine of this process has done."},
    {"events", "What the program does."},
}};
constexpr std::span<const Category> categories = all_categories;

std::size_t count_in(int category, std::string_view owner, std::size_t count) {
  return checked_item(categories, category).name == owner ? count : 0;
}
std::size_t controls_in(int category) { return count_in(category, "settings", tools::control_variables().size()); }
std::size_t counters_in(int category) { return count_in(category, "counters", tools::performance_variables().size()); }
std::size_t events_in(int category) { return count_in(category, "events", tools::event_types().size()); }

void store_indices(int* indices, int capacity, std::size_t count) {
  const std::span<int> room = checked_array(indices, std::min(capacity, static_cast<int>(count)), "the indices");
  std::iota(room.begin(), room.end(), 0);
}

int class_of(const tools::PerformanceVariable& variable) {
  return variable.is_level ? MPI_T_PVAR_CLASS_LEVEL : MPI_T_PVAR_CLASS_COUNTER;
}

tools::State::VariableSession& checked_session(MPI_T_pvar_session session) {
  return *checked_position(tools::state().sessions, session, MPI_T_ERR_INVALID_SESSION);
}

tools::VariableHandle& checked_variable_handle(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return *checked_position(checked_session(session), handle);
}

tools::VariableHandle& checked_counter(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal) {
  tools::VariableHandle& item = checked_variable_handle(session, handle);
  refuse_unless(!item.variable.is_level, refusal);
  return item;
}

int change_counters(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int refusal,
                    void (*change)(tools::VariableHandle&)) {
  return tool_call([&] {
    if (handle == MPI_T_PVAR_ALL_HANDLES) {
      std::ranges::for_each(checked_session(session), change);  // this has no effect on a level
    } else {
      change(checked_counter(session, handle, refusal));
    }
  });
}

int mpi_t_init_thread(int required, int* provided) {
  if (provided == nullptr) return MPI_T_ERR_INVALID;
  const std::scoped_lock lock{tools::state().mutex};
  ++tools::state().initializations;
  *provided = required;
  return MPI_SUCCESS;
}

int mpi_t_finalize() {
  return tool_call([] {
    tools::State& state = tools::state();
    if (--state.initializations > 0) return;
    state.control_handles.clear();
    state.sessions.clear();
    state.listeners.clear();
  });
}

int mpi_t_category_get_num(int* num_cat) {
  return tool_call([&] { store(num_cat, categories.size()); });
}

int mpi_t_category_changed(int* update_number) {
  return tool_call([&] { store(update_number, 0); });
}

int mpi_t_category_get_index(const char* name, int* cat_index) {
  return tool_call([&] { store(cat_index, index_of_name(categories, name, &Category::name)); });
}

int mpi_t_category_get_info(int cat_index, char* name, int* name_len, char* desc, int* desc_len, int* num_cvars,
                            int* num_pvars, int* num_categories) {
  return tool_call([&] {
    const Category& category = checked_item(categories, cat_index);
    store_optional_text(name, name_len, category.name);
    store_optional_text(desc, desc_len, category.help);
    store_optional(num_cvars, controls_in(cat_index));
    store_optional(num_pvars, counters_in(cat_index));
    store_optional(num_categories, 0);
  });
}

int mpi_t_category_get_num_events(int cat_index, int* num_events) {
  return tool_call([&] { store(num_events, events_in(cat_index)); });
}

int mpi_t_category_get_cvars(int cat_index, int len, int* indices) {
  return tool_call([&] { store_indices(indices, len, controls_in(cat_index)); });
}

int mpi_t_category_get_pvars(int cat_index, int len, int* indices) {
  return tool_call([&] { store_indices(indices, len, counters_in(cat_index)); });
}

int mpi_t_category_get_events(int cat_index, int len, int* indices) {
  return tool_call([&] { store_indices(indices, len, events_in(cat_index)); });
}

// No category lies within another.
int mpi_t_category_get_categories(int cat_index, int /*len*/, int* /*indices*/) {
  return tool_call([&] { checked_item(categories, cat_index); });
}

int mpi_t_cvar_get_num(int* num_cvar) {
  return tool_call([&] { store(num_cvar, tools::control_variables().size()); });
}

int mpi_t_cvar_get_index(const char* name, int* cvar_index) {
  return tool_call([&] { store(cvar_index, index_of_name(tools::control_variables(), name, &SettingRow::key)); });
}

int mpi_t_cvar_get_info(int cvar_index, char* name, int* name_len, int* verbosity, MPI_Datatype* datatype,
                        MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind, int* scope) {
  return tool_call([&] {
    const SettingRow& row = checked_item(tools::control_variables(), cvar_index);
    store_optional_text(name, name_len, row.key);
    store_optional_text(desc, desc_len, row.help);
    store_optional(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    store_optional(datatype, MPI_CHAR);
    store_optional(enumtype, MPI_T_ENUM_NULL);
    store_optional(bind, MPI_T_BIND_NO_OBJECT);
    store_optional(scope, MPI_T_SCOPE_READONLY);
  });
}

int mpi_t_cvar_handle_alloc(int cvar_index, void* /*obj_handle*/, MPI_T_cvar_handle* handle, int* count) {
  return tool_call([&] {
    const SettingRow& row = checked_item(tools::control_variables(), cvar_index);
    required(handle, "the handle");
    store(count, max_setting_bytes);
    *handle = tool_handle<MPI_T_cvar_handle>(&tools::state().control_handles.emplace_back(&row));
  });
}

int mpi_t_cvar_handle_free(MPI_T_cvar_handle* handle) {
  return tool_call([&] {
    auto& all = tools::state().control_handles;
    all.erase(checked_position(all, required(handle, "the handle")));
    *handle = MPI_T_CVAR_HANDLE_NULL;
  });
}

int mpi_t_cvar_read(MPI_T_cvar_handle handle, void* buf) {
  return tool_call([&] {
    const std::optional<std::string> value =
        tools::control_value(**checked_position(tools::state().control_handles, handle));
    if (!value) throw ToolError{MPI_T_ERR_NOT_ACCESSIBLE};
    store_text(static_cast<char*>(buf), max_setting_bytes, *value, "the buffer");
  });
}

int mpi_t_cvar_write(MPI_T_cvar_handle handle, const void* /*buf*/) {
  return tool_call([&] {
    checked_position(tools::state().control_handles, handle);
    throw ToolError{MPI_T_ERR_CVAR_SET_NEVER};
  });
}

int mpi_t_pvar_get_num(int* num_pvar) {
  return tool_call([&] { store(num_pvar, tools::performance_variables().size()); });
}

int mpi_t_pvar_get_index(const char* name, int var_class, int* pvar_index) {
  return tool_call([&] {
    const int index = index_of_name(tools::performance_variables(), name, &tools::PerformanceVariable::name);
    refuse_unless(class_of(tools::performance_variables()[index]) == var_class, MPI_T_ERR_INVALID_NAME);
    store(pvar_index, index);
  });
}

int mpi_t_pvar_get_info(int pvar_index, char* name, int* name_len, int* verbosity, int* var_class,
                        MPI_Datatype* datatype, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind,
                        int* readonly, int* continuous, int* atomic) {
  return tool_call([&] {
    const tools::PerformanceVariable& variable = checked_item(tools::performance_variables(), pvar_index);
    store_optional_text(name, name_len, variable.name);
    store_optional_text(desc, desc_len, variable.help);
    store_optional(verbosity, MPI_T_VERBOSITY_USER_BASIC);
    store_optional(var_class, class_of(variable));
    store_optional(datatype, MPI_UNSIGNED_LONG_LONG);
    store_optional(enumtype, MPI_T_ENUM_NULL);
    store_optional(bind, MPI_T_BIND_NO_OBJECT);
    store_optional(readonly, variable.is_level);
    store_optional(continuous, variable.is_level);
    store_optional(atomic, !variable.is_level);
  });
}

int mpi_t_pvar_session_create(MPI_T_pvar_session* session) {
  return tool_call([&] {
    required(session, "the session");
    *session = tool_handle<MPI_T_pvar_session>(&tools::state().sessions.emplace_back());
  });
}

int mpi_t_pvar_session_free(MPI_T_pvar_session* session) {
  return tool_call([&] {
    auto& all = tools::state().sessions;
    all.erase(checked_position(all, required(session, "the session"), MPI_T_ERR_INVALID_SESSION));
    *session = MPI_T_PVAR_SESSION_NULL;
  });
}

int mpi_t_pvar_handle_alloc(MPI_T_pvar_session session, int pvar_index, void* /*obj_handle*/, MPI_T_pvar_handle* handle,
                            int* count) {
  return tool_call([&] {
    tools::State::VariableSession& items = checked_session(session);
    const tools::PerformanceVariable& variable = checked_item(tools::performance_variables(), pvar_index);
    required(handle, "the handle");
    store(count, 1);
    *handle = tool_handle<MPI_T_pvar_handle>(&items.emplace_back(variable));
  });
}

int mpi_t_pvar_handle_free(MPI_T_pvar_session session, MPI_T_pvar_handle* handle) {
  return tool_call([&] {
    tools::State::VariableSession& items = checked_session(session);
    items.erase(checked_position(items, required(handle, "the handle")));
    *handle = MPI_T_PVAR_HANDLE_NULL;
  });
}

int mpi_t_pvar_start(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return change_counters(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                         [](tools::VariableHandle& item) { item.set_running(true); });
}

int mpi_t_pvar_stop(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return change_counters(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                         [](tools::VariableHandle& item) { item.set_running(false); });
}

int mpi_t_pvar_reset(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return change_counters(session, handle, MPI_T_ERR_PVAR_NO_WRITE,
                         [](tools::VariableHandle& item) { item.exchange(0); });
}

int mpi_t_pvar_read(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  return tool_call(
      [&] { store(static_cast<unsigned long long*>(buf), checked_variable_handle(session, handle).read()); });
}

int mpi_t_pvar_write(MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf) {
  return tool_call([&] {
    tools::VariableHandle& item = checked_counter(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
    item.exchange(required(static_cast<const unsigned long long*>(buf), "the buffer"));
  });
}

int mpi_t_pvar_readreset(MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf) {
  return tool_call([&] {
    tools::VariableHandle& item = checked_counter(session, handle, MPI_T_ERR_PVAR_NO_WRITE);
    unsigned long long& value = required(static_cast<unsigned long long*>(buf), "the buffer");
    value = item.exchange(0);
  });
}

}  // namespace
}  // namespace mpid::bindings

#include "entry_points/tool_variables.inc"
