# The core is compiled once. The bindings are compiled once for each ABI, and linked with it into that ABI's library.
find_program(MPID_GENERATOR_PYTHON python3 HINTS /usr/bin REQUIRED)  # 3.9 or later
find_package(Threads REQUIRED)

# Fortran's modules and mpifort are built only if there is a compiler for them.
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
endif()

mpid_sources(core_sources .)
list(FILTER core_sources EXCLUDE REGEX "/libmpi/(\\./)?(abi|bindings|fortran)/")
add_library(mpi_core STATIC ${core_sources})
target_link_libraries(mpi_core PUBLIC mpid_base Threads::Threads ${CMAKE_DL_LIBS})
# libibverbs and libfabric are loaded where there is a device, OpenPMIx under a launcher that speaks it, and libdw for
# --check. Only their headers are used here.
find_package(PkgConfig REQUIRED)
pkg_check_modules(PMIX REQUIRED pmix>=4.1)
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h REQUIRED)
find_path(FABRIC_INCLUDE_DIR rdma/fabric.h REQUIRED)
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED)
find_path(VALGRIND_INCLUDE_DIR valgrind/memcheck.h REQUIRED)
target_include_directories(mpi_core SYSTEM PRIVATE ${VERBS_INCLUDE_DIR} ${LIBDW_INCLUDE_DIR} ${VALGRIND_INCLUDE_DIR}
                                                   ${FABRIC_INCLUDE_DIR} ${PMIX_INCLUDE_DIRS})

# A copy of fmt without locales, which would bring in half of the relocations and most of the constructors.
add_library(mpi_format OBJECT ${PROJECT_SOURCE_DIR}/mpid/base/format.cpp)
target_compile_definitions(mpi_format PRIVATE "FMT_STATIC_THOUSANDS_SEPARATOR=','")
target_link_libraries(mpi_format PRIVATE mpid_base)

# Vectorised, the copies of small structures load what was just stored in parts, and each such load stalls.
file(GLOB latency_sources p2p/*.cpp transport/shm/*.cpp bindings/send.cpp bindings/receive.cpp bindings/completion.cpp)
set_source_files_properties(${latency_sources} PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

file(GLOB generator_files CONFIGURE_DEPENDS generator/*.py abi/tables/*.tsv include/*.in)
set(generator ${CMAKE_CURRENT_SOURCE_DIR}/generator/generate.py)

# Has the generator write `output`; see generate.py for the arguments that follow.
function(mpid_generate output)
  add_custom_command(OUTPUT ${output} COMMAND ${MPID_GENERATOR_PYTHON} -B ${generator} ${output} ${ARGN}
                     DEPENDS ${generator_files} VERBATIM)
endfunction()

file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
file(GLOB foreign_binding_sources CONFIGURE_DEPENDS bindings/foreign/*.cpp)
foreach(source ${binding_sources} ${foreign_binding_sources})
  get_filename_component(topic ${source} NAME_WE)
  mpid_generate(${CMAKE_CURRENT_BINARY_DIR}/entry_points/${topic}.inc entry_points ${source})
  list(APPEND entry_points ${CMAKE_CURRENT_BINARY_DIR}/entry_points/${topic}.inc)
endforeach()
foreach(list error_codes fortran_support)
  mpid_generate(${CMAKE_CURRENT_BINARY_DIR}/${list}.inc ${list})
  list(APPEND entry_points ${CMAKE_CURRENT_BINARY_DIR}/${list}.inc)
endforeach()
add_custom_target(mpi_entry_points DEPENDS ${entry_points})

# Adds the object library mpi_<abi>_bindings. Its mpi.h is written to `include_folder`. Further sources may follow.
function(mpid_add_bindings abi include_folder)
  mpid_generate(${include_folder}/mpi.h header ${abi})
  file(GLOB abi_sources CONFIGURE_DEPENDS abi/*.cpp abi/${abi}/*.cpp bindings/watched/*.cpp)
  add_library(mpi_${abi}_bindings OBJECT ${binding_sources} ${abi_sources} ${include_folder}/mpi.h ${ARGN})
  add_dependencies(mpi_${abi}_bindings mpi_entry_points)
  target_include_directories(mpi_${abi}_bindings PUBLIC ${include_folder} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(mpi_${abi}_bindings PRIVATE MPID_ABI_ENCODING="libmpi/abi/${abi}/encoding.hpp")
  target_link_libraries(mpi_${abi}_bindings PUBLIC mpid_base)
endfunction()

# Adds a C library. It loads with few relocations and needs no C++ library, because every rank pays for loading it.
function(mpid_add_mpi_library target abi)
  add_library(${target} SHARED $<TARGET_OBJECTS:mpi_${abi}_bindings> $<TARGET_OBJECTS:mpi_format>)
  target_link_libraries(${target} PRIVATE mpi_core)
  set(exports ${CMAKE_CURRENT_SOURCE_DIR}/abi/exports.map)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc LINKER:--version-script=${exports}
                                        LINKER:-Bsymbolic-functions LINKER:-O1 LINKER:-z,nodelete)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)
  target_include_directories(${target} INTERFACE $<TARGET_PROPERTY:mpi_${abi}_bindings,INTERFACE_INCLUDE_DIRECTORIES>)
endfunction()

mpid_add_bindings(standard ${MPID_STAGE}/${MPID_INCLUDE_DIR})
mpid_add_mpi_library(mpi_abi standard)
mpid_ship(mpi_abi ${MPID_LIB_DIR})
set_target_properties(mpi_abi PROPERTIES SOVERSION 1)
configure_file(include/mpi-ext.h.in ${MPID_STAGE}/${MPID_INCLUDE_DIR}/mpi-ext.h COPYONLY)
install(FILES ${MPID_STAGE}/${MPID_INCLUDE_DIR}/mpi.h ${MPID_STAGE}/${MPID_INCLUDE_DIR}/mpi-ext.h
        DESTINATION ${MPID_INCLUDE_DIR})

# Gives a library another MPI's soname, and links to it under the further names.
function(mpid_impersonate target soname)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${soname})
  mpid_ship(${target} ${MPID_FOREIGN_LIB_DIR})
  foreach(name ${ARGN})
    set(link ${MPID_STAGE}/${MPID_FOREIGN_LIB_DIR}/${name})
    add_custom_command(TARGET ${target} POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink ${soname} ${link})
    install(FILES ${link} DESTINATION ${MPID_FOREIGN_LIB_DIR})
  endforeach()
endfunction()

foreach(abi openmpi mpich)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  mpid_generate(${folder}/predefined_handles.inc predefined_handles ${abi})
  mpid_add_bindings(${abi} ${folder} ${foreign_binding_sources} ${folder}/predefined_handles.inc)
  mpid_add_mpi_library(mpi_${abi} ${abi})
endforeach()
mpid_impersonate(mpi_openmpi libmpi.so.40)
mpid_impersonate(mpi_mpich libmpi.so.12 libmpich.so.12)

add_library(mpi_openmpi_cxx SHARED abi/openmpi/cxx/callbacks.cpp abi/openmpi/cxx/constants.cpp)
target_link_libraries(mpi_openmpi_cxx PRIVATE mpi_openmpi)
set_target_properties(mpi_openmpi_cxx PROPERTIES INSTALL_RPATH "$ORIGIN")
mpid_impersonate(mpi_openmpi_cxx libmpi_cxx.so.40)

# Makes `link` in that folder lead to `file`, which is given from the prefix on.
function(mpid_link_for_ranks link file)
  get_filename_component(folder ${MPID_FOREIGN_LIB_DIR}/${link} DIRECTORY)
  file(RELATIVE_PATH way ${MPID_STAGE}/${folder} ${MPID_STAGE}/${file})
  file(MAKE_DIRECTORY ${MPID_STAGE}/${folder})
  file(CREATE_LINK ${way} ${MPID_STAGE}/${MPID_FOREIGN_LIB_DIR}/${link} SYMBOLIC)
  install(FILES ${MPID_STAGE}/${MPID_FOREIGN_LIB_DIR}/${link} DESTINATION ${folder})
endfunction()

# For languages that load MPI by a name without a version. A job gets the folder of the ABI that the name has on its node.
mpid_link_for_ranks(openmpi/libmpi.so ${MPID_FOREIGN_LIB_DIR}/libmpi.so.40)
mpid_link_for_ranks(mpich/libmpi.so ${MPID_FOREIGN_LIB_DIR}/libmpi.so.12)
mpid_link_for_ranks(libmpich.so ${MPID_FOREIGN_LIB_DIR}/libmpi.so.12)

# For programs that name MPICH's C++ classes without using them, on a node that does not have those.
mpid_link_for_ranks(no-classes/libmpicxx.so.12 ${MPID_FOREIGN_LIB_DIR}/libmpi.so.12)
mpid_link_for_ranks(no-classes/libmpichcxx.so.12 ${MPID_FOREIGN_LIB_DIR}/libmpi.so.12)

# For a program that has no rpath, or one to another MPI of the standard ABI.
function(mpid_offer_to_ranks file)
  mpid_link_for_ranks(${file} ${MPID_LIB_DIR}/${file})
endfunction()
mpid_offer_to_ranks(libmpi_abi.so.1)

# It has no C library, so nothing may bring in a call of one.
add_library(mpid_redirect MODULE abi/redirect/redirect.cpp)
target_compile_options(mpid_redirect PRIVATE -fno-builtin -fno-exceptions -fno-stack-protector -fno-sanitize=all
                                             -fno-profile-arcs -U_GLIBCXX_ASSERTIONS)
target_link_options(mpid_redirect PRIVATE -nostdlib -fno-sanitize=all LINKER:-z,defs)
mpid_ship(mpid_redirect ${MPID_FOREIGN_LIB_DIR})

add_subdirectory(fortran)
add_subdirectory(wrappers)
