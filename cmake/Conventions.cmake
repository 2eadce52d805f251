# What every target shares: language, warnings, and where its output goes.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(MPID_WERROR "Treat warnings as errors" OFF)
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffunction-sections>"
                    "$<$<BOOL:${MPID_WERROR}>:-Werror>")
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
include(${CMAKE_CURRENT_LIST_DIR}/Sanitizers.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Odr.cmake)
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})

# Our programs find each other by relative paths, so an installed tree can be moved. The build makes the same
# tree under stage/, so it runs without being installed.
set(MPID_BIN_DIR ${CMAKE_INSTALL_BINDIR})
set(MPID_LIB_DIR ${CMAKE_INSTALL_LIBDIR})
set(MPID_INCLUDE_DIR ${CMAKE_INSTALL_INCLUDEDIR}/mpid)
set(MPID_LIBEXEC_DIR ${CMAKE_INSTALL_LIBEXECDIR}/mpid)
set(MPID_FOREIGN_LIB_DIR ${CMAKE_INSTALL_LIBDIR}/mpid)  # libraries that carry another MPI's soname
set(MPID_STAGE ${PROJECT_BINARY_DIR}/stage)

# Puts a program or shared library into `folder` of both trees.
function(mpid_ship target folder)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${MPID_STAGE}/${folder}
                                             LIBRARY_OUTPUT_DIRECTORY ${MPID_STAGE}/${folder})
  install(TARGETS ${target} DESTINATION ${folder})
  set_property(GLOBAL APPEND PROPERTY MPID_SHIPPED_TARGETS ${target})
endfunction()

# Sets `variable` to the C++ sources below each of the folders that follow.
function(mpid_sources variable)
  list(TRANSFORM ARGN APPEND /*.cpp)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(mpid_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# For the programs that start with every job: loading the shared C++ library would take longer than all that they do.
function(mpid_start_fast target)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.a
                  OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
  get_target_property(protobuf mpid_protocol LINK_LIBRARIES)
  if(NOT MPID_SANITIZE AND IS_ABSOLUTE "${archive}" AND protobuf MATCHES "\\.a$")  # a shared one brings it anyway
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
  endif()
endfunction()
