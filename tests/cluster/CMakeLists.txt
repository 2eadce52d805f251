mpid_add_pytest_folder()
add_subdirectory(proof)
