// A common block for each sentinel, as our mpif.h and Open MPI's have them.
#include "libmpi/fortran/sentinels.hpp"

#pragma GCC visibility push(default)
extern "C" {
alignas(16) MPI_Fint mpi_fortran_bottom_;
alignas(16) MPI_Fint mpi_fortran_in_place_;
alignas(16) MPI_Fint mpi_fortran_buffer_automatic_;
alignas(16) MPI_Fint mpi_fortran_unweighted_;
alignas(16) MPI_Fint mpi_fortran_weights_empty_;
alignas(16) MPI_Fint mpi_fortran_errcodes_ignore_;
alignas(16) char mpi_fortran_argv_null_;
alignas(16) char mpi_fortran_argvs_null_;
alignas(32) MPI_Fint mpi_fortran_status_ignore_[MPI_F_STATUS_SIZE];
alignas(32) MPI_Fint mpi_fortran_statuses_ignore_[MPI_F_STATUS_SIZE];
}
#pragma GCC visibility pop

constexpr mpid::fortran::CommonBlock blocks[] = {
    COMMON_BLOCK(mpi_fortran_bottom_),           COMMON_BLOCK(mpi_fortran_in_place_),
    COMMON_BLOCK(mpi_fortran_buffer_automatic_), COMMON_BLOCK(mpi_fortran_unweighted_),
    COMMON_BLOCK(mpi_fortran_weights_empty_),    COMMON_BLOCK(mpi_fortran_errcodes_ignore_),
    COMMON_BLOCK(mpi_fortran_argv_null_),        COMMON_BLOCK(mpi_fortran_argvs_null_),
    COMMON_BLOCK(mpi_fortran_status_ignore_),    COMMON_BLOCK(mpi_fortran_statuses_ignore_),
};
constinit const std::span<const mpid::fortran::CommonBlock> mpid::fortran::common_blocks = blocks;

constexpr mpid::fortran::Sentinels named = {
    .bottom = &mpi_fortran_bottom_,
    .in_place = &mpi_fortran_in_place_,
    .buffer_automatic = &mpi_fortran_buffer_automatic_,
    .unweighted = &mpi_fortran_unweighted_,
    .weights_empty = &mpi_fortran_weights_empty_,
    .errcodes_ignore = &mpi_fortran_errcodes_ignore_,
    .argv_null = &mpi_fortran_argv_null_,
    .argvs_null = &mpi_fortran_argvs_null_,
    .status_ignore = mpi_fortran_status_ignore_,
    .statuses_ignore = mpi_fortran_statuses_ignore_,
};
const mpid::fortran::Sentinels mpid::fortran::sentinels = named;
const mpid::fortran::Sentinels mpid::fortran::f08_sentinels = named;
