// The common blocks of MPICH's mpif.h.
#include "libmpi/fortran/sentinels.hpp"

#pragma GCC visibility push(default)
extern "C" {
alignas(32) MPI_Fint mpipriv1_[2 + MPI_F_STATUS_SIZE];
alignas(32) MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];
alignas(16) char mpiprivc_[2];
alignas(16) MPI_Fint mpifcmb5_;
alignas(16) MPI_Fint mpifcmb9_;
alignas(16) MPI_Fint mpifcmba_;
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
