# The event loop and the connections that run on it.
find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)
mpid_sources(sources .)
add_library(mpid_event STATIC ${sources})
target_link_libraries(mpid_event PUBLIC mpid_base Threads::Threads PRIVATE Boost::headers ${CMAKE_DL_LIBS})
