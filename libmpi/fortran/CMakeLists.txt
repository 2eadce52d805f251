# Each ABI's Fortran library is a thin layer of C++ over its C library. Only our modules need a Fortran compiler.

# Adds mpi_<abi>_fortran, with the sources that follow.
function(mpid_add_fortran_library abi c_library)
  set(target mpi_${abi}_fortran)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${abi})
  mpid_generate(${folder}/fortran_calls.inc fortran_calls ${abi})
  add_library(${target} SHARED arguments.cpp block_copies.cpp calls.cpp sections.cpp texts.cpp ${folder}/fortran_calls.inc ${ARGN})
  # A target of its own lets the linter have this file without building the libraries.
  add_custom_target(${target}_calls DEPENDS ${folder}/fortran_calls.inc)
  add_dependencies(${target} ${target}_calls)
  target_include_directories(${target} PRIVATE ${folder} ${CMAKE_CURRENT_BINARY_DIR}/..)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -Os>)
  target_link_libraries(${target} PUBLIC ${c_library} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
endfunction()

mpid_add_fortran_library(openmpi mpi_openmpi sentinels_named.cpp removed.cpp)
mpid_impersonate(mpi_openmpi_fortran libmpi_mpifh.so.40 libmpi_usempi_ignore_tkr.so.40 libmpi_usempif08.so.40)
mpid_add_fortran_library(mpich mpi_mpich sentinels_mpich.cpp removed.cpp)
mpid_impersonate(mpi_mpich_fortran libmpifort.so.12 libmpichfort.so.12)

if(CMAKE_Fortran_COMPILER)
  set(include_folder ${MPID_STAGE}/${MPID_INCLUDE_DIR})
  mpid_generate(${include_folder}/mpif.h mpif)
  mpid_generate(${CMAKE_CURRENT_BINARY_DIR}/modules.f90 modules)
  mpid_add_fortran_library(standard mpi_abi sentinels_named.cpp ${CMAKE_CURRENT_BINARY_DIR}/modules.f90 ${include_folder}/mpif.h)
  set_target_properties(mpi_standard_fortran PROPERTIES OUTPUT_NAME mpid_fortran SOVERSION 1
                                                        Fortran_MODULE_DIRECTORY ${include_folder})
  mpid_ship(mpi_standard_fortran ${MPID_LIB_DIR})
  mpid_offer_to_ranks(libmpid_fortran.so.1)
  configure_file(../include/mpif-ext.h.in ${include_folder}/mpif-ext.h COPYONLY)
  foreach(file mpif.h mpif-ext.h mpi.mod mpi_ext.mod mpi_f08.mod mpi_f08_ext.mod)
    install(FILES ${include_folder}/${file} DESTINATION ${MPID_INCLUDE_DIR})
  endforeach()
endif()
