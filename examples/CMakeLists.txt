# Some of the examples with CMake, on both libraries.
cmake_minimum_required(VERSION 3.16)
project(windrow_examples C CXX)

find_package(windrow 0.1 REQUIRED)

add_executable(arrays arrays.c)
target_link_libraries(arrays windrow::static)

add_executable(stream stream.cpp)
target_compile_features(stream PRIVATE cxx_std_17)
target_link_libraries(stream windrow::windrow)

# As C++, so its own tasks stay on the cores.
add_executable(loop loop.cu)
set_source_files_properties(loop.cu PROPERTIES LANGUAGE CXX COMPILE_OPTIONS "-xc++")
target_compile_features(loop PRIVATE cxx_std_17)
target_link_libraries(loop windrow::windrow)
