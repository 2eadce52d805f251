// What the C library exports for our Fortran libraries: the functions that take a Fortran procedure or an attribute,
// where the core must know the caller's language.
#pragma once

#include <mpi.h>

#pragma GCC visibility push(default)
extern "C" {

// Any Fortran subroutine. Its real type follows from the call that takes it.
using MPIX_Procedure = void();

#include "fortran_support.inc"
}
#pragma GCC visibility pop
