# The check of the one-definition rule. It needs GCC.
#
# Each object file carries GCC's intermediate code beside its machine code. The programs are linked from the machine
# code, as in any build. The test odr.TARGET links the intermediate code, which compares the types of all files.
option(MPID_CHECK_ODR "Add the tests odr.*, which find a type that is defined twice" OFF)

if(MPID_CHECK_ODR)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-flto;-ffat-lto-objects>")
  add_link_options(-fno-lto)
  # Left to itself, ar indexes the intermediate code, which also defines functions that the machine code has inlined.
  set(CMAKE_CXX_ARCHIVE_CREATE "<CMAKE_AR> --target=default qcs <TARGET> <OBJECTS>")
  set(CMAKE_CXX_ARCHIVE_FINISH "")
endif()

# Appends to the list `variable` the static libraries of ours that `target` links, directly or not.
function(mpid_append_archives variable target)
  get_target_property(libraries ${target} LINK_LIBRARIES)
  foreach(library ${libraries})
    if(TARGET ${library})
      get_target_property(type ${library} TYPE)
      get_target_property(imported ${library} IMPORTED)
      if(type STREQUAL STATIC_LIBRARY AND NOT imported AND NOT $<TARGET_FILE:${library}> IN_LIST ${variable})
        list(APPEND ${variable} $<TARGET_FILE:${library}>)
        mpid_append_archives(${variable} ${library})
      endif()
    endif()
  endforeach()
  set(${variable} ${${variable}} PARENT_SCOPE)
endfunction()

# With -r the link stops before it generates code, so it takes seconds.
function(mpid_add_odr_test target)
  get_target_property(borrowed_objects ${target} SOURCES)
  list(FILTER borrowed_objects INCLUDE REGEX "^\\$<TARGET_OBJECTS:")
  set(archives)
  mpid_append_archives(archives ${target})
  add_test(NAME odr.${target} COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} -flto -Werror=odr -Werror=lto-type-mismatch -r -o ${target}.o
                   $<TARGET_OBJECTS:${target}> ${borrowed_objects} -Wl,--start-group ${archives} -Wl,--end-group)
endfunction()
