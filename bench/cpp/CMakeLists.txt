add_library(harness STATIC harness.cpp)
target_link_libraries(harness PUBLIC fastmil fastmil_warnings)
target_compile_options(harness PRIVATE -ffp-contract=fast -Wno-psabi)

foreach(name passes solvers gauss)
  add_executable(bench_${name} ${name}.cpp)
  target_link_libraries(bench_${name} PRIVATE harness)
  set_target_properties(bench_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}")
endforeach()
