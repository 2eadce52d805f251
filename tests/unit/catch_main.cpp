// The main() of Catch2 v2, compiled once. Version 3 ships it as a library.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
