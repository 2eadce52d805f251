# The user's process that serves one job on one node. All but main is a library, for the unit tests.
mpid_sources(sources .)
list(FILTER sources EXCLUDE REGEX /main\\.cpp$)
add_library(mpid_supervisor STATIC ${sources})
target_link_libraries(mpid_supervisor PUBLIC mpid_placement mpid_protocol mpid_config mpid_containment mpid_event)

# OpenPMIx is loaded when a job needs it, so only its headers are used here.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix>=4.1)
target_include_directories(mpid_supervisor SYSTEM PRIVATE ${PMIX_INCLUDE_DIRS})
target_link_libraries(mpid_supervisor PUBLIC ${CMAKE_DL_LIBS})

pkg_check_modules(LIBELF REQUIRED libelf)
target_link_libraries(mpid_supervisor PUBLIC ${LIBELF_LINK_LIBRARIES})

add_executable(mpid-supervisor main.cpp)
target_link_libraries(mpid-supervisor PRIVATE mpid_supervisor mpid_launch)
target_link_options(mpid-supervisor PRIVATE LINKER:-z,now)  # or each new rank would look up the same symbols again
mpid_start_fast(mpid-supervisor)
mpid_ship(mpid-supervisor ${MPID_LIBEXEC_DIR})
