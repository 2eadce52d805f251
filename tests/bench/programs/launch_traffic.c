// MPI's hello, which prints how many socket calls moved data for this rank, and how many bytes they moved.
#include <mpi.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static long calls, bytes;

static ssize_t counted(long result) {
  calls += result > 0;
  bytes += result > 0 ? result : 0;
  return result;
}

// The library's calls end up in these.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t send(int socket, const void* data, size_t length, int flags) {
  return counted(syscall(SYS_sendto, socket, data, length, flags, NULL, 0));
}

ssize_t recv(int socket, void* room, size_t length, int flags) {
  return counted(syscall(SYS_recvfrom, socket, room, length, flags, NULL, NULL));
}

ssize_t sendmsg(int socket, const struct msghdr* message, int flags) {
  return counted(syscall(SYS_sendmsg, socket, message, flags));
}

ssize_t recvmsg(int socket, struct msghdr* message, int flags) {
  return counted(syscall(SYS_recvmsg, socket, message, flags));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  printf("%ld %ld\n", calls, bytes);
  return 0;
}
