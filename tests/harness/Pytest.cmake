# The distribution's Python comes first, since its pytest is the one that ./dev installs.
find_program(MPID_PYTEST_PYTHON python3 HINTS /usr/bin)

# Makes each test_NAME.py of the calling folder one CTest test, FOLDER.NAME. tests/ci reads their results.
function(mpid_add_pytest_folder)
  get_filename_component(folder ${CMAKE_CURRENT_SOURCE_DIR} NAME)
  file(GLOB modules CONFIGURE_DEPENDS test_*.py)
  foreach(module ${modules})
    string(REGEX REPLACE ".*/test_(.*)\\.py$" "${folder}.\\1" name ${module})
    add_test(NAME ${name} COMMAND ${MPID_PYTEST_PYTHON} -B -m pytest -q ${module}
                                  --junitxml=${PROJECT_BINARY_DIR}/results/${name}.xml)
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 LABELS ${folder} ENVIRONMENT MPID_PREFIX=${MPID_STAGE}
                                            SKIP_RETURN_CODE 77)  # from exit_status.py
  endforeach()
endfunction()
