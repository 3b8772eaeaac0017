find_package(pybind11 CONFIG REQUIRED)
pybind11_add_module(_core module.cpp passes.cpp solvers.cpp)
target_link_libraries(_core PRIVATE fastmil fastmil_warnings)
install(TARGETS _core DESTINATION fastmil)
