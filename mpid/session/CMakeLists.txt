# Root's process that keeps a job's PAM session.
find_library(PAM_LIBRARY pam REQUIRED)
add_executable(mpid-session main.cpp)
target_link_libraries(mpid-session PRIVATE mpid_launch ${PAM_LIBRARY})
mpid_ship(mpid-session ${MPID_LIBEXEC_DIR})
