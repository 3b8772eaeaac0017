add_custom_command(
  OUTPUT _gather.cpp
  COMMAND Python::Interpreter -m cython --cplus -3 --module-name fastmil._gather
    "${CMAKE_CURRENT_SOURCE_DIR}/fastmil/_gather.pyx" -o _gather.cpp
  DEPENDS fastmil/_gather.pyx
  VERBATIM)
python_add_library(_gather MODULE WITH_SOABI "${CMAKE_CURRENT_BINARY_DIR}/_gather.cpp")
target_link_libraries(_gather PRIVATE Python::NumPy)
target_compile_definitions(_gather PRIVATE NPY_NO_DEPRECATED_API=NPY_1_7_API_VERSION)
install(TARGETS _gather DESTINATION fastmil)
