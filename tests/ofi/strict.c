// Stands in for libfabric.so.1, and makes its provider tcp as demanding as any hardware. It aborts if a rule is broken.
//
// It answers to any provider's name, with four devices. It wants FI_CONTEXT2, FI_MR_LOCAL, FI_MR_ENDPOINT and keys of 4
// bytes, has short messages and nothing to sleep on, refuses some calls for now, and ends operations in any order.
// $STRICT_REAL names the real library. With $STRICT_TELLS it prints the device, the variables named there, and whether
// atomics are used.
#include <dlfcn.h>
#include <rdma/fi_atomic.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(rule) ((rule) ? (void)0 : ((void)fprintf(stderr, "strict: broken rule: %s\n", #rule), abort()))
#define REAL(name) ((__typeof__(&(name)))real_function(#name))

enum { devices = 4, max_message_bytes = 100000, max_held = 64 };
enum { wanted_mr_mode = FI_MR_LOCAL | FI_MR_ALLOCATED | FI_MR_ENDPOINT };

struct region {
  struct fid_mr outer;
  struct fid_mr* inner;
  const char* start;
  size_t bytes;
  uint64_t access;
  bool is_bound;
};

struct stash {
  struct fid_cq* queue;
  struct fi_cq_tagged_entry held[max_held];
  unsigned count;
};

static struct stash stashes[2];
static struct fi_info* tcp;
static struct fi_ops_fabric real_fabric, fabric_calls;
static struct fi_ops_domain real_domain, domain_calls;
static struct fi_ops_mr real_mr, mr_calls;
static struct fi_ops_cq real_cq, cq_calls;
static struct fi_ops_msg real_msg, msg_calls;
static struct fi_ops_rma real_rma, rma_calls;
static struct fi_ops_atomic real_atomic, atomic_calls;
static void* atomic_under_way;
static unsigned long atomics;

static void* real_function(const char* name) {
  void* library = dlopen(getenv("STRICT_REAL"), RTLD_LAZY | RTLD_DEEPBIND);
  REQUIRE(library);
  return dlsym(library, name);
}

static unsigned random_below(unsigned limit) {
  static unsigned seed = 1;
  return (unsigned)rand_r(&seed) % limit;
}

// Returns whether there is room for the operation.
static bool admit(const void* buffer, size_t bytes, const struct region* region, uint64_t access, void* context) {
  REQUIRE(region && region->outer.key != FI_KEY_NOTAVAIL && (region->access & access) == access);
  REQUIRE((const char*)buffer >= region->start && (const char*)buffer + bytes <= region->start + region->bytes);
  REQUIRE(bytes <= max_message_bytes && context);
  memset(context, 0x5a, sizeof(struct fi_context2));
  return random_below(8) != 0;
}

static ssize_t strict_send(struct fid_ep* ep, const void* buffer, size_t bytes, void* region, fi_addr_t to,
                           void* context) {
  if (!admit(buffer, bytes, region, FI_SEND, context)) return -FI_EAGAIN;
  return real_msg.send(ep, buffer, bytes, NULL, to, context);
}

static ssize_t strict_receive(struct fid_ep* ep, void* buffer, size_t bytes, void* region, fi_addr_t from,
                              void* context) {
  if (!admit(buffer, bytes, region, FI_RECV, context)) return -FI_EAGAIN;
  return real_msg.recv(ep, buffer, bytes, NULL, from, context);
}

static ssize_t strict_read(struct fid_ep* ep, void* buffer, size_t bytes, void* region, fi_addr_t from,
                           uint64_t address, uint64_t key, void* context) {
  if (!admit(buffer, bytes, region, FI_READ, context)) return -FI_EAGAIN;
  return real_rma.read(ep, buffer, bytes, NULL, from, address, key, context);
}

// It promises no order, so only this completion tells that the data has arrived.
static ssize_t strict_write(struct fid_ep* ep, const struct fi_msg_rma* request, uint64_t flags) {
  REQUIRE(request->iov_count == 1 && (flags & FI_DELIVERY_COMPLETE));
  const struct iovec* local = request->msg_iov;
  if (!admit(local->iov_base, local->iov_len, request->desc[0], FI_WRITE, request->context)) return -FI_EAGAIN;
  struct fi_msg_rma plain = *request;
  plain.desc = NULL;
  return real_rma.writemsg(ep, &plain, flags);
}

// Nor do atomics keep their order. These tests apply them to one process at a time.
static ssize_t note_atomic(ssize_t status, void* context) {
  if (status != 0) return status;
  REQUIRE(!atomic_under_way);
  atomic_under_way = context;
  if (atomics++ == 0 && getenv("STRICT_TELLS")) puts("atomics");
  return 0;
}

static ssize_t strict_fetch(struct fid_ep* ep, const void* operand, size_t count, void* region, void* result,
                            void* result_region, fi_addr_t to, uint64_t address, uint64_t key, enum fi_datatype type,
                            enum fi_op op, void* context) {
  if (!admit(operand, 8, region, FI_WRITE, context) || !admit(result, 8, result_region, FI_READ, context)) {
    return -FI_EAGAIN;
  }
  return note_atomic(real_atomic.readwrite(ep, operand, count, NULL, result, NULL, to, address, key, type, op, context),
                     context);
}

static ssize_t strict_compare(struct fid_ep* ep, const void* operand, size_t count, void* region, const void* expected,
                              void* expected_region, void* result, void* result_region, fi_addr_t to, uint64_t address,
                              uint64_t key, enum fi_datatype type, enum fi_op op, void* context) {
  if (!admit(operand, 8, region, FI_WRITE, context) || !admit(expected, 8, expected_region, FI_WRITE, context) ||
      !admit(result, 8, result_region, FI_READ, context)) {
    return -FI_EAGAIN;
  }
  return note_atomic(real_atomic.compwrite(ep, operand, count, NULL, expected, NULL, result, NULL, to, address, key,
                                           type, op, context),
                     context);
}

static ssize_t read_in_any_order(struct fid_cq* queue, void* entries, size_t most) {
  struct stash* stash = &stashes[queue == stashes[1].queue];
  struct fi_cq_tagged_entry* held = stash->held;
  unsigned count = stash->count;
  const ssize_t status = count < max_held ? real_cq.read(queue, held + count, max_held - count) : -FI_EAGAIN;
  if (status > 0) count += (unsigned)status;
  if (count == 0) return status;
  ssize_t given = 0;
  do {
    const unsigned chosen = random_below(count);
    ((struct fi_cq_tagged_entry*)entries)[given++] = held[chosen];
    if (held[chosen].op_context == atomic_under_way) atomic_under_way = NULL;
    held[chosen] = held[--count];
  } while (count > 0 && (size_t)given < most && random_below(2) == 0);
  stash->count = count;
  return given;
}

static int close_region(struct fid* fid) {
  struct region* region = (struct region*)fid;
  const int status = fi_close(&region->inner->fid);
  free(region);
  return status;
}

static int bind_region(struct fid* fid, struct fid* endpoint, uint64_t flags) {
  REQUIRE(endpoint->fclass == FI_CLASS_EP && flags == 0);
  ((struct region*)fid)->is_bound = true;
  return 0;
}

static int enable_region(struct fid* fid, int command, void* argument) {
  struct region* region = (struct region*)fid;
  REQUIRE(command == FI_ENABLE && !argument && region->is_bound);
  region->outer.key = region->access & (FI_REMOTE_READ | FI_REMOTE_WRITE) ? region->inner->key : 0;
  return 0;
}

static int make_region(struct fid* domain, const void* start, size_t bytes, uint64_t access, uint64_t offset,
                       uint64_t key, uint64_t flags, struct fid_mr** made, void* context) {
  static struct fi_ops calls = {.size = sizeof calls, .close = close_region, bind_region, enable_region};
  REQUIRE(key <= UINT32_MAX && bytes > 0);
  struct fid_mr* inner = NULL;
  const int status = random_below(50) == 0
                         ? -FI_ENOKEY
                         : real_mr.reg(domain, start, bytes, access, offset, key, flags, &inner, context);
  if (status != 0) return status;
  struct region* region = malloc(sizeof *region);
  REQUIRE(region);
  *region =
      (struct region){{{FI_CLASS_MR, context, &calls}, region, FI_KEY_NOTAVAIL}, inner, start, bytes, access, false};
  *made = &region->outer;
  return 0;
}

static int open_queue(struct fid_domain* domain, struct fi_cq_attr* wanted, struct fid_cq** made, void* context) {
  REQUIRE(wanted->format == FI_CQ_FORMAT_TAGGED);
  if (wanted->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
  REQUIRE(real_domain.cq_open(domain, wanted, made, context) == 0);
  REQUIRE(!stashes[1].queue);
  stashes[stashes[0].queue != NULL].queue = *made;
  real_cq = cq_calls = *(*made)->ops;
  cq_calls.read = read_in_any_order;
  (*made)->ops = &cq_calls;
  return 0;
}

static int open_endpoint(struct fid_domain* domain, struct fi_info* info, struct fid_ep** made, void* context) {
  REQUIRE(info && real_domain.endpoint(domain, tcp, made, context) == 0);
  real_msg = *(*made)->msg;
  real_rma = *(*made)->rma;
  msg_calls = (struct fi_ops_msg){.size = sizeof msg_calls, .send = strict_send, .recv = strict_receive};
  rma_calls = (struct fi_ops_rma){.size = sizeof rma_calls, .read = strict_read, .writemsg = strict_write};
  (*made)->msg = &msg_calls;
  (*made)->rma = &rma_calls;
  if (!(tcp->caps & FI_ATOMIC)) return 0;
  real_atomic = atomic_calls = *(*made)->atomic;
  atomic_calls.readwrite = strict_fetch;
  atomic_calls.compwrite = strict_compare;
  (*made)->atomic = &atomic_calls;
  return 0;
}

static void tell(const char* device, const char* variables) {
  char names[256];
  char* rest = names;
  (void)snprintf(names, sizeof names, "%s", variables);
  printf("%s", device);
  for (const char* name = NULL; (name = strtok_r(rest, ",", &rest));) printf(" %s", getenv(name) ? getenv(name) : "-");
  printf("\n");
}

static int open_domain(struct fid_fabric* fabric, struct fi_info* info, struct fid_domain** made, void* context) {
  const char* granted = getenv("SLINGSHOT_DEVICES");
  if (strcmp(info->fabric_attr->prov_name, "cxi") == 0 && !(granted && strstr(granted, info->domain_attr->name))) {
    return -FI_ENOSYS;
  }
  const char* variables = getenv("STRICT_TELLS");
  if (variables) tell(info->domain_attr->name, variables);
  REQUIRE(real_fabric.domain(fabric, tcp, made, context) == 0);
  real_domain = domain_calls = *(*made)->ops;
  domain_calls.cq_open = open_queue;
  domain_calls.endpoint = open_endpoint;
  real_mr = *(*made)->mr;
  mr_calls = (struct fi_ops_mr){.size = sizeof mr_calls, .reg = make_region};
  (*made)->ops = &domain_calls;
  (*made)->mr = &mr_calls;
  return 0;
}

int fi_fabric(struct fi_fabric_attr* attr, struct fid_fabric** fabric, void* context) {
  REQUIRE(attr && REAL(fi_fabric)(tcp->fabric_attr, fabric, context) == 0);
  real_fabric = fabric_calls = *(*fabric)->ops;
  fabric_calls.domain = open_domain;
  (*fabric)->ops = &fabric_calls;
  return 0;
}

static void rename_to(char** name, const char* text) {
  free(*name);
  *name = strdup(text);
}

int fi_getinfo(uint32_t version, const char* node, const char* service, uint64_t flags, const struct fi_info* hints,
               struct fi_info** info) {
  REQUIRE(!node && !service && !flags);  // its addresses are not IP's
  if (!(hints->mode & FI_CONTEXT2) || (hints->domain_attr->mr_mode & wanted_mr_mode) != wanted_mr_mode) {
    return -FI_ENODATA;
  }
  // As libmpi does if it is told to use tcp.
  REQUIRE(setenv("FI_OFI_RXM_BUFFER_SIZE", "1024", 1) == 0 && setenv("FI_OFI_RXM_EAGER_LIMIT", "16384", 1) == 0);
  struct fi_info* plain = fi_dupinfo(hints);
  rename_to(&plain->fabric_attr->prov_name, "tcp");
  REQUIRE(REAL(fi_getinfo)(version, "127.0.0.1", NULL, FI_SOURCE, plain, &tcp) == 0);
  fi_freeinfo(plain);
  *info = NULL;
  for (int number = devices - 1; number >= 0; --number) {
    struct fi_info* device = fi_dupinfo(tcp);
    char name[80];
    (void)snprintf(name, sizeof name, "%s%d", hints->fabric_attr->prov_name, number);
    rename_to(&device->domain_attr->name, name);
    rename_to(&device->fabric_attr->prov_name, hints->fabric_attr->prov_name);
    device->addr_format = FI_FORMAT_UNSPEC;
    device->mode = FI_CONTEXT2;
    device->domain_attr->mr_mode = wanted_mr_mode;
    device->domain_attr->mr_key_size = 4;
    device->ep_attr->max_msg_size = max_message_bytes;
    device->next = *info;
    *info = device;
  }
  return 0;
}

uint32_t fi_version(void) { return REAL(fi_version)(); }
struct fi_info* fi_dupinfo(const struct fi_info* info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(struct fi_info* info) { REAL(fi_freeinfo)(info); }
const char* fi_strerror(int errnum) { return REAL(fi_strerror)(errnum); }
