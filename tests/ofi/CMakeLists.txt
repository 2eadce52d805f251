mpid_add_pytest_folder()
