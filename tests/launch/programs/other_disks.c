/* Preloaded, it makes files look as they do on other machines:
 *   $SAME_NUMBERS  all have one device and inode, as the copies on nodes that were installed from one image
 *   $OWN_DEVICE    the device has that number, as each mount of a network file system has its own
 *   $DISK_TYPE     the file system has that magic number */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

int fstat(int descriptor, struct stat* status) {
  const int result = (int)syscall(SYS_fstat, descriptor, status);
  const char* device = getenv("OWN_DEVICE");
  if (getenv("SAME_NUMBERS")) status->st_dev = status->st_ino = 7;
  if (device) status->st_dev = strtoul(device, NULL, 0);
  return result;
}

int fstatfs(int descriptor, struct statfs* file_system) {
  const int result = (int)syscall(SYS_fstatfs, descriptor, file_system);
  const char* type = getenv("DISK_TYPE");
  if (type) file_system->f_type = strtol(type, NULL, 0);
  return result;
}
