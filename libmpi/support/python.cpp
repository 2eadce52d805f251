#include "libmpi/support/python.hpp"

#include <string_view>

#include "libmpi/support/engine_lock.hpp"
#include "mpid/base/shared_library.hpp"

namespace mpid::inline support {
namespace {

// The few functions of CPython's C API, as of version 3.9, that the process has if it is an interpreter.
struct Interpreter {
  SharedLibrary process{nullptr};
  int (*is_running)() = process.find<decltype(is_running)>("Py_IsInitialized");
  void* (*own_thread)() = process.find<decltype(own_thread)>("PyGILState_GetThisThreadState");
  int (*lock)() = process.find<decltype(lock)>("PyGILState_Ensure");
  void (*unlock)(int state) = process.find<decltype(unlock)>("PyGILState_Release");
  void* (*frame)() = process.find<decltype(frame)>("PyEval_GetFrame");
  int (*line_of)(void* frame) = process.find<decltype(line_of)>("PyFrame_GetLineNumber");
  void* (*code_of)(void* frame) = process.find<decltype(code_of)>("PyFrame_GetCode");
  void* (*attribute)(void* object, const char* name) = process.find<decltype(attribute)>("PyObject_GetAttrString");
  void* (*encode)(void* text) = process.find<decltype(encode)>("PyUnicode_EncodeFSDefault");
  char* (*bytes_of)(void* bytes) = process.find<decltype(bytes_of)>("PyBytes_AsString");
  void (*release)(void* object) = process.find<decltype(release)>("Py_DecRef");
  void* (*pending_error)() = process.find<decltype(pending_error)>("PyErr_Occurred");
  void (*clear_error)() = process.find<decltype(clear_error)>("PyErr_Clear");

  std::string text_of(void* code, const char* name) const {
    void* text = attribute(code, name);
    void* bytes = text != nullptr ? encode(text) : nullptr;
    const std::string result = bytes != nullptr ? bytes_of(bytes) : "?";
    clear_error();
    release(bytes);
    release(text);
    return result;
  }

  std::string describe(void* own_frame) const {
    void* code = code_of(own_frame);
    const std::string function = text_of(code, "co_name");
    const std::string path = text_of(code, "co_filename");
    release(code);
    return fmt::format("{} ({}:{})", function, path.substr(path.rfind('/') + 1), line_of(own_frame));
  }
};

}  // namespace

std::string current_python_line() {
  static const Interpreter& python = *new Interpreter;
  if (!python.process.status() || python.is_running() == 0 || python.own_thread() == nullptr) return {};
  const Unlocked unlocked;
  const int state = python.lock();
  void* frame = python.pending_error() == nullptr ? python.frame() : nullptr;
  const std::string line = frame != nullptr ? python.describe(frame) : "";
  python.unlock(state);
  return line;
}

}  // namespace mpid::inline support
