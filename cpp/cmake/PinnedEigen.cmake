# Defines Eigen3::Eigen from the cmeel-eigen package that pyproject.toml pins, never the system's.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
    "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file('cmeel.prefix'))"
  OUTPUT_VARIABLE eigen_prefix OUTPUT_STRIP_TRAILING_WHITESPACE
  RESULT_VARIABLE eigen_missing ERROR_QUIET)
if(eigen_missing)
  message(FATAL_ERROR "Eigen is missing. Run: ${Python_EXECUTABLE} -m pip install cmeel-eigen==3.4.1")
endif()
unset(Eigen3_DIR CACHE)  # an isolated build has a new prefix every time
find_package(Eigen3 3.4.1 EXACT CONFIG REQUIRED PATHS "${eigen_prefix}" NO_DEFAULT_PATH)
