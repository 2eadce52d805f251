include(harness/Pytest.cmake)
mpid_add_subfolders()
