// An auditor for the loader (rtld-audit(7)) that answers each request for an MPI library with ours, which lie in its
// own folder. LD_LIBRARY_PATH cannot do that for a program with DT_RPATH.
//
// It uses no C library: an auditor has a namespace of its own, so each process would load a second one.
#include <link.h>

#include <climits>

#include "mpid/base/mpi_sonames.hpp"

namespace {

char path[PATH_MAX + NAME_MAX];  // our folder, and then the latest answer; the loader holds its lock while it asks
char* end_of_folder = nullptr;

// What follows `prefix` in `text`, or null.
const char* after(const char* prefix, const char* text) {
  while (*prefix != '\0') {
    if (*prefix++ != *text++) return nullptr;
  }
  return text;
}

void take_folder_from(const char* auditors) {
  const char* entry = auditors;
  for (const char* at = auditors; *at != '\0'; ++at) {
    if (*at == ':') entry = at + 1;
    if (*at != '/' || at - entry >= PATH_MAX || after(mpid::redirector_name, at + 1) == nullptr) continue;
    end_of_folder = path;
    while (entry <= at) *end_of_folder++ = *entry++;
    return;
  }
}

// glibc gives a constructor the arguments of main.
[[gnu::constructor]] void find_own_folder(int /*count*/, char** /*arguments*/, char** environment) {
  for (; *environment != nullptr && end_of_folder == nullptr; ++environment) {
    if (const char* auditors = after("LD_AUDIT=", *environment)) take_folder_from(auditors);
  }
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" unsigned int la_version(unsigned int version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

extern "C" char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned int /*flag*/) {
  const mpid::MpiSoname* soname = mpid::find_mpi_soname(name);
  if (soname == nullptr || end_of_folder == nullptr) return const_cast<char*>(name);
  char* next = end_of_folder;
  for (const char* letter = soname->name; *letter != '\0'; ++letter) *next++ = *letter;
  *next = '\0';
  return path;
}

#pragma GCC visibility pop
