# Each NAME_fuzz.cpp is one CTest test, fuzz.NAME. With MPID_FUZZ it is a libFuzzer program instead: see ./dev fuzz.
add_library(fuzz_driver OBJECT driver.cpp)
target_link_libraries(fuzz_driver PUBLIC mpid_base)
target_compile_definitions(fuzz_driver PRIVATE $<$<BOOL:${MPID_FUZZ}>:MPID_FUZZ>)
add_custom_target(fuzzers)

# Of a large library it takes only the files that it needs, since ./dev fuzz compiles them anew.
function(mpid_add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 own "" "" "FILES;LIBRARIES")
  list(TRANSFORM own_FILES PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(${name}_fuzz ${name}_fuzz.cpp ${own_FILES})
  target_link_libraries(${name}_fuzz PRIVATE fuzz_driver ${own_LIBRARIES})
  target_link_options(${name}_fuzz PRIVATE $<$<BOOL:${MPID_FUZZ}>:-fsanitize=fuzzer>)
  add_dependencies(fuzzers ${name}_fuzz)
  add_test(NAME fuzz.${name} COMMAND ${name}_fuzz)
  set_tests_properties(fuzz.${name} PROPERTIES TIMEOUT 300)
endfunction()

set(assertions libmpi/support/assertion.cpp libmpi/support/event_ring.cpp)
mpid_add_fuzzer(words FILES libmpi/dynamic/port_name.cpp libmpi/support/error.cpp mpid/launch/job_id.cpp
                            ${assertions}
                      LIBRARIES mpid_protocol)
mpid_add_fuzzer(hosts LIBRARIES mpid_config)
mpid_add_fuzzer(settings LIBRARIES mpid_config)
mpid_add_fuzzer(keys FILES mpid/daemon/mesh/keys.cpp LIBRARIES mpid_config)
mpid_add_fuzzer(frames LIBRARIES mpid_event)
mpid_add_fuzzer(tls LIBRARIES mpid_event)
mpid_add_fuzzer(stream FILES libmpi/transport/tcp/stream.cpp libmpi/transport/tcp/address.cpp
                             libmpi/transport/socket_set.cpp libmpi/transport/streaming_copy.cpp
                             libmpi/support/buffer.cpp ${assertions})
mpid_add_fuzzer(peer LIBRARIES mpi_core)
mpid_add_fuzzer(records FILES mpid/daemon/jobs/record_store.cpp mpid/daemon/jobs/results.cpp mpid/daemon/storage.cpp
                              mpid/launch/job_id.cpp mpid/containment/remove_tree.cpp
                        LIBRARIES mpid_event mpid_protocol mpid_service)
mpid_add_fuzzer(mpiexec FILES mpictl/mpiexec/flag_table.cpp mpictl/mpiexec/flags.cpp mpictl/mpiexec/parameters.cpp
                              mpictl/mpiexec/policies.cpp mpictl/mpiexec/word_files.cpp
                        LIBRARIES mpid_config mpid_placement)
mpid_add_fuzzer(pmi FILES libmpi/bootstrap/pmi_connection.cpp mpid/supervisor/node/pmi/pmi_text.cpp
                          mpid/supervisor/common/messages.cpp
                    LIBRARIES mpid_protocol)
mpid_add_fuzzer(pmi_order FILES mpid/supervisor/node/pmi/pmi_server.cpp mpid/supervisor/node/pmi/pmi_text.cpp
                                mpid/supervisor/node/pmi/linked_world.cpp mpid/supervisor/node/context/local_world.cpp
                                mpid/supervisor/lead/pmi_exchange.cpp mpid/supervisor/lead/worlds/name_service.cpp
                                mpid/supervisor/common/messages.cpp
                          LIBRARIES mpid_event mpid_protocol)
mpid_add_fuzzer(elf FILES mpid/supervisor/node/elf/elf_file.cpp mpid/supervisor/node/elf/loader_cache.cpp
                    LIBRARIES elf)
