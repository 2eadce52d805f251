# systemd looks here under /usr and /usr/local, as it does for the program that the service names.
install(FILES mpid.service mpid.slice mpid.socket DESTINATION lib/systemd/system)
install(FILES mpid.conf DESTINATION lib/tmpfiles.d)
install(FILES logind.conf DESTINATION lib/systemd/logind.conf.d RENAME mpid.conf)
