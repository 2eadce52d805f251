// What the C library exports for our Fortran libraries: the functions that take a Fortran procedure or an attribute,
// where the core must know the caller's language.
#pragma once

#include <mpi.h>

#pragma GCC visibility push(default)
extern "C" {

// Any Fortran subroutine. Its real type follows from the call that takes it.
using MPIX_Procedure = void();

// The return address of the program's call, while this thread is in one of our Fortran procedures.
[[gnu::tls_model("initial-exec")]] extern constinit thread_local const void* MPIX_Fortran_caller;

#include "fortran_support.inc"
}
#pragma GCC visibility pop
