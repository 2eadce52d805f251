#include "libmpi/check/scopes.hpp"

#include <fcntl.h>
#include <unwind.h>

#include <array>

#include "libmpi/support/callers.hpp"
#include "mpid/base/fd.hpp"
#include "mpid/base/file.hpp"

namespace mpid::check {
namespace {

constexpr std::size_t max_frames = 20;  // with the library's own
constexpr std::size_t max_source_bytes = 16 << 20;

// As DWARF numbers them.
#if defined(__x86_64__)
constexpr int frame_pointer = 6;
constexpr int stack_pointer = 7;
#else
constexpr int frame_pointer = 29;
constexpr int stack_pointer = 31;
#endif

struct Frame {
  std::uintptr_t code;
  std::uintptr_t frame_pointer;
  std::uintptr_t stack_pointer;  // which is the frame address of the function that it has called
};

std::vector<Frame> unwind() {
  std::vector<Frame> frames;
  const auto add = [](_Unwind_Context* frame, void* list) {
    auto& found = *static_cast<std::vector<Frame>*>(list);
    found.push_back({_Unwind_GetIP(frame) - 1, _Unwind_GetGR(frame, frame_pointer), _Unwind_GetCFA(frame)});
    return found.size() < max_frames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(add, &frames);
  return frames;
}

std::optional<Dwarf_Die> find_unit(Dwarf* file, Dwarf_Addr code) {
  Dwarf_Die die;
  for (Dwarf_CU* unit = nullptr; libdw().dwarf_get_units(file, unit, &unit, nullptr, nullptr, &die, nullptr) == 0;) {
    if (libdw().dwarf_haspc(&die, code) == 1) return die;
  }
  return std::nullopt;
}

std::string source_of(Dwarf_Die unit, Dwarf_Line* line) {
  Dwarf_Attribute attribute;
  const char* file = libdw().dwarf_linesrc(line, nullptr, nullptr);
  const char* folder = libdw().dwarf_formstring(libdw().dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));
  if (file == nullptr) return {};
  return file[0] == '/' || folder == nullptr ? file : fmt::format("{}/{}", folder, file);
}

}  // namespace

Dwarf* Scopes::open(const std::string& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (!is_new) return entry->second;
  Fd descriptor{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  if (descriptor) entry->second = libdw().dwarf_begin(descriptor.get(), DWARF_C_READ);
  if (entry->second != nullptr) descriptor.release();
  return entry->second;
}

Scopes::Location Scopes::locate(Dwarf_Die die, unsigned attribute, Dwarf_Addr code, Location frame_base) {
  Dwarf_Attribute found;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  if (libdw().dwarf_getlocation_addr(libdw().dwarf_attr_integrate(&die, attribute, &found), code, &steps, &count, 1) !=
          1 ||
      count != 1)
    return {};
  const bool is_frame_base = attribute == DW_AT_frame_base;  // a register's value, where a variable would be in it
  const unsigned step = steps->atom;
  if (step == DW_OP_addr) return {Base::module, steps->number};
  if (step == DW_OP_fbreg) return {frame_base.base, frame_base.offset + steps->number};
  if (step == DW_OP_call_frame_cfa) return {Base::frame_address};
  if (step == DW_OP_breg0 + frame_pointer || (is_frame_base && step == DW_OP_reg0 + frame_pointer))
    return {Base::frame_pointer, steps->number};
  if (step == DW_OP_breg0 + stack_pointer || (is_frame_base && step == DW_OP_reg0 + stack_pointer))
    return {Base::stack_pointer, steps->number};
  return {};
}

// A variable that is declared further down may still share its place with another.
void Scopes::collect(Dwarf_Die scope, Dwarf_Addr code, Location frame_base, View& view) {
  const Libdw& dw = libdw();
  dw.for_each_child(scope, [&](Dwarf_Die& child) {
    const int tag = dw.dwarf_tag(&child);
    if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
      const Location location = locate(child, DW_AT_location, code, frame_base);
      const std::optional<Dwarf_Die> type = location.base != Base::none ? dw.type_of(child) : std::nullopt;
      int line = 0;
      dw.dwarf_decl_line(&child, &line);
      if (type && dw.dwarf_diename(&child) != nullptr && (location.base == Base::module || line <= view.line))
        view.declarations.push_back(
            {{.name = dw.dwarf_diename(&child), .type = *type, .bytes = dw.size_of(*type)}, location});
    } else if (tag == DW_TAG_namespace || tag == DW_TAG_module) {
      collect(child, code, frame_base, view);
    } else if (dw.dwarf_haspc(&child, code) == 1) {
      collect(child, code, tag == DW_TAG_subprogram ? locate(child, DW_AT_frame_base, code, {}) : frame_base, view);
    }
  });
}

const Scopes::View& Scopes::view_at(std::uintptr_t address) {
  const auto [entry, is_new] = views_.try_emplace(address);
  View& view = entry->second;
  if (!is_new) return view;
  const wire::CodeAddress code = locate_code(address);
  view.is_in_mpi = is_part_of_mpi(code);
  Dwarf* file = view.is_in_mpi ? nullptr : open(code.file);
  std::optional<Dwarf_Die> unit = file != nullptr ? find_unit(file, code.address) : std::nullopt;
  Dwarf_Line* line = unit ? libdw().dwarf_getsrc_die(&*unit, code.address) : nullptr;
  if (!unit || line == nullptr) return view;
  libdw().dwarf_lineno(line, &view.line);
  view.source = source_of(*unit, line);
  collect(*unit, code.address, {}, view);
  for (auto& [variable, location] : view.declarations) {
    if (location.base == Base::module) location.offset += address - code.address;
  }
  return view;
}

std::vector<Variable> Scopes::find_variables() {
  std::vector<Variable> variables;
  direct_caller_ = nullptr;
  const std::vector<Frame> frames = libdw().library.status() ? unwind() : std::vector<Frame>{};
  for (std::size_t index = 0; index + 1 < frames.size(); ++index) {
    const View& view = view_at(frames[index].code);
    if (direct_caller_ == nullptr && !view.is_in_mpi) direct_caller_ = &view;
    const std::array<std::uintptr_t, 5> bases{0, 0, frames[index + 1].stack_pointer, frames[index].frame_pointer,
                                              frames[index].stack_pointer};
    for (auto [variable, location] : view.declarations) {
      variable.address = bases[static_cast<std::size_t>(location.base)] + location.offset;
      variable.is_of_direct_caller = &view == direct_caller_;
      const bool is_in_frame =
          variable.address >= frames[index].stack_pointer && variable.address < frames[index + 1].stack_pointer;
      if (variable.bytes != 0 && (location.base == Base::module ? variable.address != 0 : is_in_frame))
        variables.push_back(variable);
    }
  }
  return variables;
}

bool Scopes::is_argument(std::string_view name) const {
  const Result<std::string> source = read_file(direct_caller_->source, max_source_bytes);
  if (!source) return false;
  std::string statement;
  int line = 1;
  for (const char letter : *source) {
    if (line >= direct_caller_->line && letter == ';') break;
    if (line >= direct_caller_->line && static_cast<unsigned char>(letter) > ' ') statement += letter;
    if (letter == '\n') ++line;
  }
  return statement.find(fmt::format("({},", name)) != std::string::npos ||
         statement.find(fmt::format(",{},", name)) != std::string::npos;
}

}  // namespace mpid::check
