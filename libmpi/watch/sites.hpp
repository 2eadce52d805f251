// This rank's Recording, and the call sites in it.
#pragma once

#include "mpid/base/rank_wire.hpp"
#include "mpid/base/recording.hpp"

namespace mpid::watch {

using recording::SiteIndex;

inline constinit recording::Recording* own_recording = nullptr;
void open_recording();  // once the engine has started

// The rows that a table may have in this world, if all ranks together may have `budget`.
std::size_t share_of(std::size_t budget, std::size_t least, std::size_t most);

// `function` is a constant, and is compared by its address.
SiteIndex find_site(const void* return_address, const char* function);

std::string_view function_at(SiteIndex site);
wire::CodeAddress code_at(SiteIndex site);

}  // namespace mpid::watch
