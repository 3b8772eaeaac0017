# The core: a static library with no Python in it.
add_library(fastmil STATIC
  gauss/clustering.cpp
  gauss/ifgt.cpp
  gauss/plan.cpp
  gauss/tiles.cpp
  passes/block.cpp
  passes/centres.cpp
  passes/distances.cpp
  passes/plan.cpp
  passes/effects.cpp
  passes/rows.cpp
  passes/shortlist.cpp
  passes/sketch.cpp
  passes/summary.cpp
  passes/top_gradient.cpp
  passes/top_instances.cpp
  runtime/dispatch.cpp
  runtime/workers.cpp
  solvers/bundle.cpp
  solvers/bundle_qp.cpp
  solvers/concordance.cpp
  solvers/cox.cpp
  solvers/face.cpp
  solvers/hinge.cpp
  solvers/interior_point.cpp
  solvers/l1_svm.cpp
  solvers/lbfgs.cpp
  solvers/lfp.cpp
  solvers/platt.cpp
  solvers/prototype_update.cpp
  solvers/rankings.cpp
  solvers/ridge.cpp
  solvers/svm.cpp
  solvers/witnesses.cpp)
find_package(Threads REQUIRED)
target_include_directories(fastmil PUBLIC .)
target_link_libraries(fastmil PUBLIC Eigen3::Eigen Threads::Threads PRIVATE fastmil_warnings)
target_compile_definitions(fastmil PUBLIC EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
target_compile_options(fastmil PRIVATE -fno-math-errno)

# The kernels: one source, one object for each instruction set.
function(add_kernel_level level)
  add_library(kernels_${level} OBJECT kernels/table.cpp)
  target_include_directories(kernels_${level} PRIVATE .)
  target_link_libraries(kernels_${level} PRIVATE fastmil_warnings)
  target_compile_definitions(kernels_${level} PRIVATE FASTMIL_LEVEL=${level})
  target_compile_options(kernels_${level} PRIVATE
    -fno-exceptions -fno-math-errno -ffp-contract=fast -Wno-psabi ${ARGN})
  target_sources(fastmil PRIVATE $<TARGET_OBJECTS:kernels_${level}>)
endfunction()

add_kernel_level(baseline)
include(CheckCXXSymbolExists)
check_cxx_symbol_exists(__x86_64__ "" FASTMIL_TARGET_IS_X86)
if(FASTMIL_TARGET_IS_X86)
  set(avx2 -mavx2 -mfma -mf16c)
  if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC does not align Windows' stack for the wide vectors that it spills there.
    list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
  endif()
  add_kernel_level(avx2 ${avx2})
  add_kernel_level(avx512 ${avx2}
    -mavx512f -mavx512dq -mavx512bw -mavx512vl -mprefer-vector-width=512)
  target_compile_definitions(fastmil PRIVATE FASTMIL_X86_LEVELS)
endif()
