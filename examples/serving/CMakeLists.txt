cmake_minimum_required(VERSION 3.25)
project(filter_boxes LANGUAGES CXX)

find_package(naught REQUIRED)

add_executable(filter_boxes main.cpp)
target_link_libraries(filter_boxes PRIVATE naught::naught)
