# The builds of ./dev sanitize and ./dev fuzz. They are not for installing.
set(MPID_SANITIZE "" CACHE STRING "address (with undefined behaviour) or thread")
option(MPID_FUZZ "Build the programs of tests/fuzz for libFuzzer; needs Clang" OFF)

if(MPID_SANITIZE)
  set(sanitizer_flags -fsanitize=${MPID_SANITIZE})
  if(MPID_SANITIZE STREQUAL address)
    # The check of dynamic types opens a pipe, and so raises false alarms in the tests that leave no descriptor free.
    list(APPEND sanitizer_flags -fsanitize=undefined -fno-sanitize=vptr -fno-sanitize-recover=undefined)
  endif()
  if(MPID_FUZZ)
    list(APPEND sanitizer_flags -fsanitize=fuzzer-no-link)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizer_flags};-fno-omit-frame-pointer;-w>")
  add_link_options(${sanitizer_flags})
endif()

if(MPID_SANITIZE AND NOT MPID_FUZZ)
  # The tests crash ranks on purpose, ask for more memory than there is, and preload libraries. The daemon and the
  # supervisor leave without destructors, so it is the soak that looks for leaks.
  string(JOIN : options log_path=${PROJECT_BINARY_DIR}/reports/report handle_segv=0 handle_sigfpe=0 handle_sigbus=0
         allocator_may_return_null=1 verify_asan_link_order=0 detect_leaks=0 print_stacktrace=1 atexit_sleep_ms=0
         die_after_fork=0 report_thread_leaks=0)
  add_library(sanitizer_options OBJECT ${PROJECT_SOURCE_DIR}/tests/sanitizers/options.c)
  target_compile_options(sanitizer_options PRIVATE -fno-sanitize=all)  # it is also linked into what has no runtime
  target_compile_definitions(sanitizer_options PRIVATE "MPID_SANITIZER_OPTIONS=\"${options}\"")
  link_libraries($<TARGET_OBJECTS:sanitizer_options>)

  list(JOIN sanitizer_flags " " flags)
  file(WRITE ${PROJECT_BINARY_DIR}/sanitizer-environment
       "export MPID_SANITIZER=${MPID_SANITIZE} MPID_CC='cc ${flags}' MPID_CXX='c++ ${flags}'\n"
       "export ASAN_OPTIONS='${options}' UBSAN_OPTIONS='${options}' TSAN_OPTIONS='${options}'\n")
endif()

# CI compiles the large targets a second time for the sanitizers, and a quarter of that would go into these headers.
function(mpid_speed_up_sanitized_build)
  if(MPID_SANITIZE AND NOT MPID_FUZZ)
    foreach(target ${ARGN})
      target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <functional> <map> <memory> <optional> <set>
                                                  <span> <string> <unordered_map> <vector>)
    endforeach()
  endif()
endfunction()
