include(harness/Pytest.cmake)
if(MPID_CHECK_ODR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-lto>)  # the tests' own code is not checked
endif()
mpid_add_subfolders()
