# Builds the same library as the Makefile, and the unit tests of src/core.
cmake_minimum_required(VERSION 3.20)

file(STRINGS late_arrival.control version_line REGEX "^default_version")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(late_arrival VERSION ${version} LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

option(LATE_ARRIVAL_SANITIZE "Build src/core and its tests with ASan and UBSan" OFF)
include(CTest)

find_package(Boost 1.74 REQUIRED)
find_package(fmt 8 REQUIRED)
find_program(PG_CONFIG pg_config REQUIRED)
foreach(directory includedir-server pkglibdir sharedir)
  execute_process(COMMAND ${PG_CONFIG} --${directory} OUTPUT_VARIABLE pg_${directory}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

add_compile_options(-Wall -Wextra)

# The core is given no PostgreSQL include path, so it cannot come to depend on one.
file(GLOB core_sources CONFIGURE_DEPENDS src/core/*.cpp)
add_library(core STATIC ${core_sources})
target_include_directories(core PUBLIC src)
target_link_libraries(core PUBLIC Boost::headers fmt::fmt)
if(LATE_ARRIVAL_SANITIZE)
  target_compile_options(core PUBLIC -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_link_options(core PUBLIC -fsanitize=address,undefined)
endif()

file(GLOB extension_sources CONFIGURE_DEPENDS src/*.cpp src/*/*.cpp)
list(REMOVE_ITEM extension_sources ${core_sources})
add_library(late_arrival MODULE ${extension_sources})
set_target_properties(late_arrival PROPERTIES PREFIX "")
target_include_directories(late_arrival SYSTEM PRIVATE ${pg_includedir-server})
target_compile_options(late_arrival PRIVATE -fno-strict-aliasing -fwrapv)
target_compile_definitions(late_arrival PRIVATE LATE_ARRIVAL_VERSION="${PROJECT_VERSION}")
target_link_libraries(late_arrival PRIVATE core)

# As in the Makefile, each directory is compiled as one unit.
set_target_properties(core late_arrival PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS core_sources extension_sources)
  cmake_path(GET source PARENT_PATH directory)
  cmake_path(GET directory FILENAME unit)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${unit})
endforeach()

file(GLOB install_parts CONFIGURE_DEPENDS sql/install/*.sql)
set(install_script ${CMAKE_BINARY_DIR}/late_arrival--${PROJECT_VERSION}.sql)
add_custom_command(OUTPUT ${install_script} DEPENDS ${install_parts}
                   COMMAND ${CMAKE_COMMAND} -E cat ${install_parts} > ${install_script})
add_custom_target(install_script ALL DEPENDS ${install_script})

install(TARGETS late_arrival DESTINATION ${pg_pkglibdir})
file(GLOB version_scripts CONFIGURE_DEPENDS sql/versions/*.sql)
install(FILES late_arrival.control ${install_script} ${version_scripts}
        DESTINATION ${pg_sharedir}/extension)

if(BUILD_TESTING)
  find_package(GTest REQUIRED)
  file(GLOB unit_sources CONFIGURE_DEPENDS test/unit/*.cpp)
  add_executable(unit_tests ${unit_sources})
  target_link_libraries(unit_tests PRIVATE core GTest::gtest_main)
  add_test(NAME unit_tests COMMAND unit_tests)
endif()
