#include "mpid/supervisor/lead/mpi_chooser.hpp"

#include <algorithm>

#include "mpid/base/text.hpp"

#include "mpid/supervisor/common/mpi_names.hpp"
#include "mpid/supervisor/common/mpi_needs.hpp"

namespace mpid {
namespace {

using protocol::MpiNeeds;

// The loader's error comes at the end of a process's output, so only the end of each piece is searched.
constexpr std::size_t scanned_bytes = 4096;

std::string reason_for_ours(const MpiNeeds& program) {
  if (!names_an_mpi(program)) return describe(program) + "; whatever it starts or loads gets mpid's";
  return describe(program) + (program.on_mpid() ? "" : ", and mpid has all that it needs");
}

const char* library_that_speaks(protocol::RankId::Protocol protocol) {
  if (protocol == protocol::RankId::RANK_WIRE) return "mpid's library";
  return protocol == protocol::RankId::PMI ? "a library that speaks PMI-1" : "a library that speaks PMIx";
}

// Much faster than string_view's own.
std::size_t find(std::string_view text, std::string_view words) {
  const void* found = ::memmem(text.data(), text.size(), words.data(), words.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

std::string_view missing_symbol_in(std::string_view errors) {
  constexpr std::string_view complaint = "undefined symbol: ";
  const std::size_t at = find(errors, complaint);
  if (at == std::string_view::npos) return {};
  errors.remove_prefix(at + complaint.size());
  return errors.substr(0, errors.find_first_of(" ,'\"\r\n"));
}

bool shows_tripwire(std::string_view errors) {
  const std::size_t at = find(errors, tripwire_text);
  return at != std::string_view::npos && (at == 0 || errors[at - 1] != '=');  // not in a listing of the environment
}

// MPICH 5 fails on its tripwire without printing the value.
bool shows_pmi_failure(std::string_view errors) {
  return find(errors, "PMI_Init returned -1") != std::string_view::npos;
}

}  // namespace

void MpiChooser::add(const protocol::WorldReport& prepared) {
  has_silent_node_ |= prepared.needs().empty();
  for (const MpiNeeds& program : prepared.needs()) {
    const auto is_same = [&](const MpiNeeds& known) {
      return known.program() == program.program() && known.abi() == program.abi() &&
             known.lacking() == program.lacking() && known.on_mpid() == program.on_mpid();
    };
    if (std::none_of(programs_.begin(), programs_.end(), is_same)) programs_.push_back(program);
  }
}

Result<void> MpiChooser::choose(MpiChoice setting) {
  // The program that decides the choice is moved to the front.
  std::stable_partition(programs_.begin(), programs_.end(), names_an_mpi);
  std::stable_partition(programs_.begin(), programs_.end(), needs_its_own);
  const MpiNeeds first = programs_.empty() ? MpiNeeds{} : programs_[0];
  protocol::MpiUsed used;
  if (setting == MpiChoice::automatic) {
    used.set_linked(needs_its_own(first));
    used.set_reason(used.linked() ? describe(first) : reason_for_ours(first));
  } else {
    used.set_linked(setting == MpiChoice::linked);
    used.set_reason(fmt::format("the setting mpi={}; {}", used.linked() ? "linked" : "mpid", describe(first)));
  }
  if (used.linked()) {
    if (has_silent_node_)
      return make_error("a node's mpid is too old to run a program on its own MPI ({})", used.reason());
    if (const Result<void> checked = check_one_mpi(); !checked) return checked.error();
  }
  choice_ = std::move(used);
  return {};
}

// For a job that keeps its own MPI. On our libraries, programs of different ABIs can form one world.
Result<void> MpiChooser::check_one_mpi() const {
  const auto known = std::find_if(programs_.begin(), programs_.end(), names_an_mpi);
  if (known == programs_.end()) return {};
  const MpiNeeds& first = *known;
  for (const MpiNeeds& program : programs_) {
    const bool unknown = !names_an_mpi(program) || (first.abi() == MpiNeeds::BUILT_IN && !program.on_mpid());
    if (unknown || (program.abi() == first.abi() && program.on_mpid() == first.on_mpid())) continue;
    return make_error("two MPIs cannot form one job: {}, but {}", describe(first), describe(program));
  }
  return {};
}

Result<void> MpiChooser::check_joiner(const protocol::RankId& rank, const std::string& who) {
  if (!first_joiner_) first_joiner_ = {.protocol = rank.protocol(), .who = who};
  if (first_joiner_->protocol == rank.protocol()) return {};
  return make_error("two MPIs cannot form one job: {} has started {}, and {} {}", first_joiner_->who,
                    library_that_speaks(first_joiner_->protocol), who, library_that_speaks(rank.protocol()));
}

void MpiChooser::scan_errors(std::string_view errors) {
  if (!choice_ || !advice_.empty()) return;
  errors.remove_prefix(errors.size() - std::min(errors.size(), scanned_bytes));
  if (choice_->linked()) {
    if (shows_tripwire(errors)) advice_ = "Open MPI needs PMIx, and a node could not load or start libpmix.so.2";
  } else if (shows_tripwire(errors) || shows_pmi_failure(errors)) {
    advice_ =
        "a program has loaded an MPI library that is not mpid's: keep it with --set mpi=linked, or replace it "
        "with --set mpi=mpid";
  } else if (const std::string_view symbol = missing_symbol_in(errors); is_mpi_symbol(symbol)) {
    advice_ = fmt::format("a program needs {}, which mpid's library lacks: run it on its own with --set mpi=linked",
                          in_quotes(demangled_symbol(std::string{symbol})));
  }
}

}  // namespace mpid
