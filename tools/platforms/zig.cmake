# zig's linker crashes on -bundle. Python on macOS loads a shared library just as well.
if(APPLE)
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
endif()
