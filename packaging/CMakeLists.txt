# What an installed tree has besides programs and libraries. Much of it is derived from the programs themselves.
set(data ${MPID_STAGE}/${CMAKE_INSTALL_DATADIR})
configure_file(completion.bash ${data}/bash-completion/completions/mpictl COPYONLY)

file(RELATIVE_PATH pkgconfig_to_prefix ${MPID_STAGE}/${MPID_LIB_DIR}/pkgconfig ${MPID_STAGE})
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix ${pkgconfig_to_prefix})
configure_file(mpid.pc.in ${MPID_STAGE}/${MPID_LIB_DIR}/pkgconfig/mpid.pc @ONLY)
if(TARGET mpi_standard_fortran)
  configure_file(mpid-fort.pc.in ${MPID_STAGE}/${MPID_LIB_DIR}/pkgconfig/mpid-fort.pc @ONLY)
endif()
install(DIRECTORY ${MPID_STAGE}/${MPID_LIB_DIR}/pkgconfig DESTINATION ${MPID_LIB_DIR})

file(RELATIVE_PATH modulefiles_to_prefix ${data}/mpid/modulefiles ${MPID_STAGE})
configure_file(modulefile.in ${data}/mpid/modulefiles/mpid @ONLY)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB manual_sources CONFIGURE_DEPENDS man/*)
add_custom_command(
  OUTPUT ${data}/mpid/mpid.toml
  COMMAND ${CMAKE_COMMAND} -E make_directory ${data}/mpid
  COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/man/write_pages.py ${MPID_STAGE}/${MPID_BIN_DIR} ${data}/man
  COMMAND mpictl config --template > ${data}/mpid/mpid.toml
  DEPENDS mpictl mpid ${manual_sources})
add_custom_target(manual ALL DEPENDS ${data}/mpid/mpid.toml)
install(DIRECTORY ${data}/ DESTINATION ${CMAKE_INSTALL_DATADIR})
