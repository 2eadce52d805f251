# The compiler wrappers: one script, which finds the headers and the library relative to itself.
file(RELATIVE_PATH bin_to_include ${MPID_STAGE}/${MPID_BIN_DIR} ${MPID_STAGE}/${MPID_INCLUDE_DIR})
file(RELATIVE_PATH bin_to_lib ${MPID_STAGE}/${MPID_BIN_DIR} ${MPID_STAGE}/${MPID_LIB_DIR})

function(mpid_add_wrappers compiler_variable default_compiler libraries)
  foreach(name ${ARGN})
    configure_file(wrapper.sh.in ${MPID_STAGE}/${MPID_BIN_DIR}/${name} @ONLY)
    install(PROGRAMS ${MPID_STAGE}/${MPID_BIN_DIR}/${name} DESTINATION ${MPID_BIN_DIR})
  endforeach()
endfunction()

mpid_add_wrappers(MPID_CC cc -lmpi_abi mpicc)
mpid_add_wrappers(MPID_CXX c++ -lmpi_abi mpicxx mpic++)
if(CMAKE_Fortran_COMPILER)
  get_filename_component(fortran_compiler ${CMAKE_Fortran_COMPILER} NAME)  # modules suit only the compiler that made them
  if(CMAKE_Fortran_COMPILER_ID STREQUAL GNU)
    set(fortran_compiler gfortran)  # not Debian's f95, which is a link to it
  endif()
  mpid_add_wrappers(MPID_FC ${fortran_compiler} "-lmpid_fortran -lmpi_abi" mpifort mpif90 mpif77)
endif()
