find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
mpid_sources(sources .)
add_executable(mpictl ${sources})
target_link_libraries(mpictl PRIVATE mpid_config mpid_launch mpid_placement mpid_protocol mpid_event CLI11::CLI11
                                     nlohmann_json::nlohmann_json)
mpid_start_fast(mpictl)
# Debuggers need these symbols also in a stripped program, and their types where it is not.
target_link_options(mpictl PRIVATE "LINKER:--export-dynamic-symbol=MPIR_*")
set_source_files_properties(submit/mpir.cpp PROPERTIES COMPILE_OPTIONS -g)
mpid_ship(mpictl ${MPID_BIN_DIR})

# The MPI job that `mpictl doctor` runs.
add_executable(mpid-exchange exchange/exchange.c)
target_link_libraries(mpid-exchange PRIVATE mpi_abi)
file(RELATIVE_PATH way_to_libraries /${MPID_LIBEXEC_DIR} /${MPID_LIB_DIR})
set_target_properties(mpid-exchange PROPERTIES INSTALL_RPATH "$ORIGIN/${way_to_libraries}" BUILD_WITH_INSTALL_RPATH ON)
mpid_ship(mpid-exchange ${MPID_LIBEXEC_DIR})

foreach(name mpiexec mpirun)
  set(link ${MPID_STAGE}/${MPID_BIN_DIR}/${name})
  add_custom_command(TARGET mpictl POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink mpictl ${link})
  install(FILES ${link} DESTINATION ${MPID_BIN_DIR})
endforeach()
