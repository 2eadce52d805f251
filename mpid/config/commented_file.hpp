#pragma once

#include <string>

namespace mpid {

// A settings file that explains every setting and changes none. It is installed as mpid.toml, and its man page is
// made from it.
std::string commented_settings_file();

}  // namespace mpid
