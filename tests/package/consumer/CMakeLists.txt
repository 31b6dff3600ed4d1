# A project that uses an installed weft.
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(weft 1 REQUIRED)
add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE weft::weft)
