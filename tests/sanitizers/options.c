// Linked into each program of a sanitized build, since a supervisor has a fixed environment and no standard error.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
#ifdef MPID_SANITIZER_OPTIONS
const char* __asan_default_options(void) { return MPID_SANITIZER_OPTIONS; }
const char* __ubsan_default_options(void) { return MPID_SANITIZER_OPTIONS; }
const char* __tsan_default_options(void) { return MPID_SANITIZER_OPTIONS; }
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
