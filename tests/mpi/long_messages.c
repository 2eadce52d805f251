// Long messages arrive whole, alone and in a stream, also once the kernel refuses to copy between the ranks' memories.
//
// ranks: 2
// variants: tcp
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "check.h"

enum { window = 8, longest = (16 << 20) + 77 };  // more than one frame holds

static void refuse(unsigned call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  CHECK_EQUAL(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQUAL(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), 0);
}

// Both ranks send `count` messages at once, from and to odd addresses.
static void exchange(int count, int bytes) {
  static unsigned char out[longest + window], in[window][longest + 2];
  static unsigned salt;
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Request requests[2 * window];
  ++salt;
  for (int at = 0; at < bytes + count; ++at) out[at] = (unsigned char)(at % 251 + salt + rank);
  for (int i = 0; i < count; ++i) {
    in[i][bytes + 1] = 0;
    MPI_Irecv(in[i] + 1, bytes + 1, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = 0; i < count; ++i)
    MPI_Isend(out + i, bytes, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[count + i]);
  MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < count; ++i) {
    int wrong = in[i][bytes + 1] != 0;
    for (int at = 0; at < bytes; ++at) wrong += in[i][at + 1] != (unsigned char)((at + i) % 251 + salt + 1 - rank);
    CHECK_EQUAL(wrong, 0);
  }
}

// Three bytes of every four, so that a frame ends inside a block.
static void exchange_with_gaps(void) {
  enum { blocks = longest / 3 };
  static unsigned char out[blocks][4], in[blocks][4];
  const int rank = rank_in(MPI_COMM_WORLD);
  MPI_Datatype gapped;
  MPI_Type_vector(blocks, 3, 4, MPI_BYTE, &gapped);
  MPI_Type_commit(&gapped);
  for (int at = 0; at < 4 * blocks; ++at) out[at / 4][at % 4] = (unsigned char)(at % 251 + 1 + rank);
  MPI_Sendrecv(out, 1, gapped, 1 - rank, 0, in, 1, gapped, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  int wrong = 0;
  for (int at = 0; at < 4 * blocks; ++at) wrong += in[at / 4][at % 4] != (at % 4 == 3 ? 0 : at % 251 + 2 - rank);
  CHECK_EQUAL(wrong, 0);
  MPI_Type_free(&gapped);
}

static void exchange_all(void) {
  exchange(1, longest);
  exchange(2, longest);
  exchange(window, 70001);
  exchange(window, (3 << 20) + 77);
}

int main(void) {
  MPI_Init(NULL, NULL);
  const int rank = rank_in(MPI_COMM_WORLD);
  exchange_with_gaps();
  exchange_all();
  refuse(rank == 0 ? SYS_process_vm_readv : SYS_process_vm_writev);
  exchange_all();
  refuse(rank == 0 ? SYS_process_vm_writev : SYS_process_vm_readv);
  exchange_all();
  return MPI_Finalize();
}
