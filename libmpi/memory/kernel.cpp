#include "libmpi/memory/kernel.hpp"

#include <fmt/core.h>

namespace mpid::memory {

std::string kernel_text(const std::string& name, std::size_t arguments, const std::string& body) {
  std::string parameters;
  std::string loads;
  for (std::size_t index = 0; index < arguments; ++index) {
    parameters += fmt::format(", .param .u64 argument{}", index);
    loads += fmt::format("  ld.param.u64 %argument{0}, [argument{0}];\n", index);
  }
  return fmt::format(R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry {}(.param .u64 count{})
{{
  .reg .pred %p, %q;
  .reg .b16 %h;
  .reg .b32 %r<4>;
  .reg .b64 %d<10>, %argument<{}>, %count, %index, %step;
  ld.param.u64 %count, [count];
{}  mov.u32 %r0, %ntid.x;
  mov.u32 %r1, %ctaid.x;
  mov.u32 %r2, %tid.x;
  mov.u32 %r3, %nctaid.x;
  mad.lo.u32 %r1, %r1, %r0, %r2;
  cvt.u64.u32 %index, %r1;
  mul.lo.u32 %r3, %r3, %r0;
  cvt.u64.u32 %step, %r3;
next_index:
  setp.ge.u64 %p, %index, %count;
  @%p ret;
{}
  add.u64 %index, %index, %step;
  bra next_index;
}}
)",
                     name, parameters, max_kernel_arguments, loads, body);
}

}  // namespace mpid::memory
