#include "mpid/supervisor/node/elf/elf_file.hpp"

#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <set>

namespace mpid {
namespace {

Error elf_error() { return Error{::elf_errmsg(-1)}; }

// A section of entries, whose names are in another.
struct Table {
  Elf_Data* entries = nullptr;  // null if the file has no such section
  std::size_t index = 0;
  std::size_t names = 0;
};

class ElfFile {
 public:
  static Result<ElfFile> open(int file) {
    ::elf_version(EV_CURRENT);
    ElfFile opened;
    opened.elf_.reset(::elf_begin(file, ELF_C_READ, nullptr));
    if (!opened.elf_) return elf_error();
    if (::elf_kind(opened.get()) != ELF_K_ELF) return Error{"not an ELF file"};
    std::size_t sections = 0;
    if (::gelf_getehdr(opened.get(), &opened.header) == nullptr || ::elf_getshdrnum(opened.get(), &sections) < 0 ||
        ::elf_getphdrnum(opened.get(), &opened.segments) < 0) {
      return elf_error();
    }
    if (std::max(sections, opened.segments) > max_elf_headers) return make_error("over {} headers", max_elf_headers);
    return opened;
  }

  Elf* get() const { return elf_.get(); }

  // The first section of that type, and for relocations the first that refers to the section `linked_to`.
  Result<Table> table(GElf_Word type, std::optional<std::size_t> linked_to = {}) const {
    for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(get(), section)) != nullptr;) {
      GElf_Shdr about{};
      if (::gelf_getshdr(section, &about) == nullptr) return elf_error();
      if (about.sh_type != type || about.sh_link != linked_to.value_or(about.sh_link)) continue;
      if (const Result<void> checked = check_size(about); !checked) return checked.error();
      if (const Result<void> checked = linked_to ? Result<void>{} : check_names(about.sh_link); !checked)
        return checked.error();
      Elf_Data* entries = ::elf_getdata(section, nullptr);
      if (entries == nullptr) return elf_error();
      return Table{.entries = entries, .index = ::elf_ndxscn(section), .names = about.sh_link};
    }
    return Table{};
  }

  struct Section {
    Elf_Scn* section = nullptr;  // null if the file has no such section
    std::string_view name;
  };

  Result<Section> section_named(SymbolFilter selects) const {
    Table names;
    if (::elf_getshdrstrndx(get(), &names.names) < 0) return elf_error();
    if (const Result<void> checked = check_names(names.names); !checked) return checked.error();
    for (Elf_Scn* section = nullptr; (section = ::elf_nextscn(get(), section)) != nullptr;) {
      GElf_Shdr about{};
      if (::gelf_getshdr(section, &about) == nullptr) return elf_error();
      const std::optional<std::string_view> found = name(names, about.sh_name, max_elf_symbol_bytes);
      if (found && selects(*found)) return Section{section, *found};
    }
    return Section{};
  }

  static Result<std::string_view> contents(Elf_Scn* section) {
    GElf_Shdr about{};
    if (::gelf_getshdr(section, &about) == nullptr) return elf_error();
    if (const Result<void> checked = check_size(about); !checked) return checked.error();
    const Elf_Data* data = ::elf_rawdata(section, nullptr);
    if (data == nullptr || data->d_buf == nullptr) return Error{"a section without contents"};
    return std::string_view{static_cast<const char*>(data->d_buf), data->d_size};
  }

  // Cut after one byte more than `max_bytes`.
  std::optional<std::string_view> name(const Table& table, std::size_t offset, std::size_t max_bytes) const {
    const char* text = ::elf_strptr(get(), table.names, offset);
    if (text == nullptr) return std::nullopt;
    return std::string_view{text, ::strnlen(text, max_bytes + 1)};
  }

  GElf_Ehdr header{};
  std::size_t segments = 0;

 private:
  static Result<void> check_size(const GElf_Shdr& section) {
    if ((section.sh_flags & SHF_COMPRESSED) != 0) return Error{"a compressed table"};
    if (section.sh_size > max_elf_table_bytes) return make_error("a table of over {} bytes", max_elf_table_bytes);
    return {};
  }

  // Without a NUL at the very end, libelf would search for one at each look-up.
  Result<void> check_names(std::size_t index) const {
    GElf_Shdr names{};
    if (::gelf_getshdr(::elf_getscn(get(), index), &names) == nullptr) return elf_error();
    if (const Result<void> checked = check_size(names); !checked) return checked.error();
    if (::elf_strptr(get(), index, names.sh_size - 1) == nullptr) return elf_error();
    return {};
  }

  std::unique_ptr<Elf, decltype(&::elf_end)> elf_{nullptr, ::elf_end};
};

std::uint64_t thread_local_bytes(const ElfFile& elf) {
  constexpr std::uint64_t most = std::uint64_t{1} << 31;
  GElf_Phdr segment{};
  for (std::size_t index = 0; index < elf.segments; ++index) {
    if (::gelf_getphdr(elf.get(), static_cast<int>(index), &segment) != nullptr && segment.p_type == PT_TLS)
      return std::min(segment.p_memsz, most) + std::min(segment.p_align, most);
  }
  return 0;
}

std::optional<std::uint64_t> copy_relocation_of(GElf_Half machine) {
  switch (machine) {
    case EM_X86_64:
      return R_X86_64_COPY;
    case EM_AARCH64:
      return R_AARCH64_COPY;
    case EM_PPC64:
      return R_PPC64_COPY;
    case EM_RISCV:
      return R_RISCV_COPY;
    case EM_S390:
      return R_390_COPY;
    default:
      return std::nullopt;
  }
}

// The symbols with copy relocations: a library's variables, which look as if the program defined them.
Result<std::set<std::size_t>> copied_symbols(const ElfFile& elf, const Table& symbols) {
  const Result<Table> relocations = elf.table(SHT_RELA, symbols.index);
  if (!relocations) return relocations.error();
  const std::optional<std::uint64_t> copy = copy_relocation_of(elf.header.e_machine);
  std::set<std::size_t> copied;
  GElf_Rela relocation{};
  for (int index = 0; ::gelf_getrela(relocations->entries, index, &relocation) != nullptr; ++index) {
    if (GELF_R_TYPE(relocation.r_info) == copy) copied.insert(GELF_R_SYM(relocation.r_info));
    if (copied.size() > max_elf_symbols) return make_error("over {} copied symbols", max_elf_symbols);
  }
  return copied;
}

}  // namespace

Result<ElfDependencies> read_elf_dependencies(int file) {
  const Result<ElfFile> elf = ElfFile::open(file);
  if (!elf) return elf.error();
  const Result<Table> dynamic = elf->table(SHT_DYNAMIC);
  if (!dynamic) return dynamic.error();
  ElfDependencies found{.architecture = (std::uint32_t{elf->header.e_machine} << 8) | elf->header.e_ident[EI_CLASS],
                        .thread_local_bytes = thread_local_bytes(*elf)};
  GElf_Dyn entry{};
  std::size_t texts = 0;
  for (int index = 0; ::gelf_getdyn(dynamic->entries, index, &entry) != nullptr && entry.d_tag != DT_NULL; ++index) {
    if (entry.d_tag != DT_NEEDED && entry.d_tag != DT_RPATH && entry.d_tag != DT_RUNPATH) continue;
    const std::optional<std::string_view> text = elf->name(*dynamic, entry.d_un.d_val, max_elf_text_bytes);
    if (!text) return elf_error();
    if (text->size() > max_elf_text_bytes) return make_error("a name of over {} bytes", max_elf_text_bytes);
    if (++texts > max_elf_needed) return make_error("over {} libraries and search paths", max_elf_needed);
    if (entry.d_tag == DT_NEEDED) found.needed.emplace_back(*text);
    if (entry.d_tag == DT_RPATH) found.rpath = *text;
    if (entry.d_tag == DT_RUNPATH) found.runpath = *text;
  }
  if (found.runpath) found.rpath.reset();
  return found;
}

Result<ElfSymbols> read_elf_symbols(int file, SymbolTable table, SymbolFilter selects) {
  const Result<ElfFile> elf = ElfFile::open(file);
  if (!elf) return elf.error();
  Result<Table> symbols = table == SymbolTable::fullest ? elf->table(SHT_SYMTAB) : Table{};
  if (symbols && symbols->entries == nullptr) symbols = elf->table(SHT_DYNSYM);
  if (!symbols) return symbols.error();
  std::optional<std::set<std::size_t>> copied;
  ElfSymbols found;
  GElf_Sym symbol{};
  for (int index = 1; ::gelf_getsym(symbols->entries, index, &symbol) != nullptr; ++index) {
    const std::optional<std::string_view> name = elf->name(*symbols, symbol.st_name, max_elf_symbol_bytes);
    if (!name) return elf_error();
    if (name->size() > max_elf_symbol_bytes || !selects(*name)) continue;
    if (found.imported.size() + found.defined.size() == max_elf_symbols)
      return make_error("over {} symbols of interest", max_elf_symbols);
    const bool is_variable = symbol.st_shndx != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT;
    if (is_variable && !copied) {
      Result<std::set<std::size_t>> read = copied_symbols(*elf, *symbols);
      if (!read) return read.error();
      copied = std::move(*read);
    }
    if (symbol.st_shndx == SHN_UNDEF) {
      if (GELF_ST_BIND(symbol.st_info) != STB_WEAK) found.imported.emplace_back(*name);
    } else {
      (is_variable && copied->contains(index) ? found.imported : found.defined).emplace_back(*name);
    }
  }
  return found;
}

Result<std::string> find_elf_section(int file, SymbolFilter selects) {
  const Result<ElfFile> elf = ElfFile::open(file);
  if (!elf) return elf.error();
  const Result<ElfFile::Section> found = elf->section_named(selects);
  if (!found) return found.error();
  return std::string{found->name};
}

Result<std::string> find_elf_constant(int file, std::span<const std::string_view> texts) {
  const Result<ElfFile> elf = ElfFile::open(file);
  if (!elf) return elf.error();
  const Result<ElfFile::Section> found = elf->section_named([](std::string_view name) { return name == ".rodata"; });
  if (!found) return found.error();
  if (found->section == nullptr) return std::string{};
  const Result<std::string_view> constants = ElfFile::contents(found->section);
  if (!constants) return constants.error();
  for (const std::string_view text : texts) {
    if (::memmem(constants->data(), constants->size(), text.data(), text.size()) != nullptr) return std::string{text};
  }
  return std::string{};
}

}  // namespace mpid
