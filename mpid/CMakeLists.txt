mpid_add_subfolders()
