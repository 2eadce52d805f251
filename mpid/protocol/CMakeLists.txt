# The messages between mpictl, daemons and supervisors. Include them as "mpid/protocol/NAME.pb.h".
find_package(Protobuf REQUIRED)
file(GLOB protos CONFIGURE_DEPENDS *.proto)
set(generated)
foreach(proto ${protos})
  get_filename_component(name ${proto} NAME_WE)
  set(outputs ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.cc ${CMAKE_CURRENT_BINARY_DIR}/${name}.pb.h)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${proto}
                     COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${PROJECT_BINARY_DIR} ${proto})
  list(APPEND generated ${outputs})
endforeach()
set_source_files_properties(${generated} PROPERTIES COMPILE_OPTIONS "-w;-O1")

mpid_sources(sources .)
add_library(mpid_protocol STATIC ${generated} ${sources})
target_include_directories(mpid_protocol SYSTEM PUBLIC ${Protobuf_INCLUDE_DIRS})

# Each shared library that mpictl and the supervisor load adds to the start of every job.
find_library(PROTOBUF_LITE_ARCHIVE libprotobuf-lite.a)
if(PROTOBUF_LITE_ARCHIVE)
  target_link_libraries(mpid_protocol PUBLIC mpid_base ${PROTOBUF_LITE_ARCHIVE})
else()
  target_link_libraries(mpid_protocol PUBLIC mpid_base protobuf::libprotobuf-lite)
endif()
