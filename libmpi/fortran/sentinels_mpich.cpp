// The common blocks of MPICH's mpif.h, and the variables of its mpi_f08.
#include "libmpi/fortran/sentinels.hpp"

#pragma GCC visibility push(default)
extern "C" {
alignas(32) MPI_Fint mpipriv1_[2 + MPI_F_STATUS_SIZE];
alignas(32) MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];
alignas(16) char mpiprivc_[2];
alignas(16) MPI_Fint mpifcmb5_;
alignas(16) MPI_Fint mpifcmb9_;
alignas(16) MPI_Fint mpifcmba_;

MPI_Fint f08_bottom asm("MPIR_F08_MPI_BOTTOM");
MPI_Fint f08_in_place asm("MPIR_F08_MPI_IN_PLACE");
MPI_Fint f08_buffer_automatic asm("__mpi_f08_link_constants_MOD_mpi_buffer_automatic");
MPI_Fint f08_unweighted asm("__mpi_f08_link_constants_MOD_mpi_unweighted");
MPI_Fint f08_weights_empty asm("__mpi_f08_link_constants_MOD_mpi_weights_empty");
MPI_Fint f08_errcodes_ignore asm("__mpi_f08_link_constants_MOD_mpi_errcodes_ignore");
char f08_argv_null asm("__mpi_f08_link_constants_MOD_mpi_argv_null");
char f08_argvs_null asm("__mpi_f08_link_constants_MOD_mpi_argvs_null");
MPI_Fint f08_status_ignore[MPI_F_STATUS_SIZE] asm("MPIR_F08_MPI_STATUS_IGNORE_OBJ");
MPI_Fint f08_statuses_ignore[MPI_F_STATUS_SIZE] asm("MPIR_F08_MPI_STATUSES_IGNORE_OBJ");
}
#pragma GCC visibility pop

constexpr mpid::fortran::CommonBlock blocks[] = {
    COMMON_BLOCK(mpipriv1_), COMMON_BLOCK(mpipriv2_), COMMON_BLOCK(mpiprivc_),
    COMMON_BLOCK(mpifcmb5_), COMMON_BLOCK(mpifcmb9_), COMMON_BLOCK(mpifcmba_),
};
constinit const std::span<const mpid::fortran::CommonBlock> mpid::fortran::common_blocks = blocks;

const mpid::fortran::Sentinels mpid::fortran::sentinels = {
    .bottom = &mpipriv1_[0],
    .in_place = &mpipriv1_[1],
    .buffer_automatic = &mpifcmba_,
    .unweighted = &mpifcmb5_,
    .weights_empty = &mpifcmb9_,
    .errcodes_ignore = &mpipriv2_[MPI_F_STATUS_SIZE],
    .argv_null = &mpiprivc_[1],
    .argvs_null = &mpiprivc_[0],
    .status_ignore = &mpipriv1_[2],
    .statuses_ignore = &mpipriv2_[0],
};

const mpid::fortran::Sentinels mpid::fortran::f08_sentinels = {
    .bottom = &f08_bottom,
    .in_place = &f08_in_place,
    .buffer_automatic = &f08_buffer_automatic,
    .unweighted = &f08_unweighted,
    .weights_empty = &f08_weights_empty,
    .errcodes_ignore = &f08_errcodes_ignore,
    .argv_null = &f08_argv_null,
    .argvs_null = &f08_argvs_null,
    .status_ignore = f08_status_ignore,
    .statuses_ignore = f08_statuses_ignore,
};
