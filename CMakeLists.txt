cmake_minimum_required(VERSION 3.20)

file(STRINGS pg_cdc.control version REGEX "^default_version")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(pg_cdc VERSION ${version} LANGUAGES CXX)

option(WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the unit tests and register every suite with CTest" ON)
option(CMAKE_UNITY_BUILD "Compile each folder as one file" ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# Each line of mk/files.mk becomes a list of files with the same name.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mk/files.mk pg_cdc.control)
file(STRINGS mk/files.mk file_lists REGEX "^[A-Z_]+ = ")
foreach(line IN LISTS file_lists)
    string(REGEX REPLACE "[ =]+" ";" patterns "${line}")
    list(POP_FRONT patterns name)
    file(GLOB ${name} CONFIGURE_DEPENDS ${patterns})
endforeach()
foreach(file IN LISTS SOURCE_FILES UNIT_FILES MODULE_FILES)
    cmake_path(GET file PARENT_PATH folder)
    # Folders of the same name, such as model/declare and job/declare, are separate units.
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${file} PROPERTIES UNITY_GROUP ${group})
endforeach()
list(REMOVE_ITEM SOURCE_FILES ${CORE_FILES})

find_program(PG_CONFIG pg_config REQUIRED)
foreach(name bindir includedir includedir-server libdir pkglibdir sharedir)
    execute_process(COMMAND ${PG_CONFIG} --${name} OUTPUT_VARIABLE pg_${name}
                    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
find_path(BOOST_INCLUDE_DIR boost/container/vector.hpp REQUIRED)
find_path(FMT_INCLUDE_DIR fmt/format.h REQUIRED)
find_library(LIBPQ pq HINTS ${pg_libdir} REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories(src)
include_directories(SYSTEM ${BOOST_INCLUDE_DIR} ${FMT_INCLUDE_DIR})
add_compile_options(-Wall -Wextra -fno-strict-aliasing -fwrapv $<$<BOOL:${WERROR}>:-Werror>
                    $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
# A failed assertion would abort the server.
add_compile_definitions(BOOST_DISABLE_ASSERTS)

# src/core gets no path to the server's headers.
add_library(core OBJECT ${CORE_FILES})
target_precompile_headers(core PRIVATE mk/precompiled.hpp)

add_library(pg_cdc MODULE ${SOURCE_FILES})
target_precompile_headers(pg_cdc PRIVATE mk/precompiled.hpp)
target_include_directories(pg_cdc SYSTEM PRIVATE ${pg_includedir-server} ${pg_includedir})
target_link_libraries(pg_cdc PRIVATE core ${LIBPQ})
# iconv is part of the C library, except on macOS and where the server comes with its own, as in a conda environment.
find_library(ICONV iconv HINTS ${pg_libdir})
if(ICONV)
    target_link_libraries(pg_cdc PRIVATE ${ICONV})
endif()
set_target_properties(pg_cdc PROPERTIES PREFIX "")
set_target_properties(core pg_cdc PROPERTIES UNITY_BUILD_MODE GROUP)
if(APPLE)
    target_link_options(pg_cdc PRIVATE -bundle_loader ${pg_bindir}/postgres)
else()
    target_link_options(pg_cdc PRIVATE -Wl,-Bsymbolic-functions)
endif()

set(script ${PROJECT_BINARY_DIR}/pg_cdc--${PROJECT_VERSION}.sql)
add_custom_command(OUTPUT ${script} COMMAND ${CMAKE_COMMAND} -E cat ${SCRIPT_FILES} > ${script}
                   DEPENDS ${SCRIPT_FILES} VERBATIM)
add_custom_target(install_script ALL DEPENDS ${script})

install(TARGETS pg_cdc DESTINATION ${pg_pkglibdir})
install(FILES pg_cdc.control ${script} ${UPDATE_FILES} DESTINATION ${pg_sharedir}/extension)

if(BUILD_TESTING)
    enable_testing()
    find_package(GTest)
    if(GTest_FOUND)
        include(GoogleTest)
        add_executable(unit_tests ${UNIT_FILES})
        set_target_properties(unit_tests PROPERTIES UNITY_BUILD_MODE GROUP)
        target_link_libraries(unit_tests PRIVATE core GTest::gtest GTest::gtest_main)
        gtest_discover_tests(unit_tests TEST_PREFIX unit. PROPERTIES LABELS unit)
    endif()

    # The server binds the test module to the pg_cdc that it has loaded.
    add_library(pg_cdc_test MODULE ${MODULE_FILES})
    target_include_directories(pg_cdc_test SYSTEM PRIVATE ${pg_includedir-server})
    target_link_options(pg_cdc_test PRIVATE $<$<PLATFORM_ID:Darwin>:LINKER:-undefined,dynamic_lookup>)
    set_target_properties(pg_cdc_test PROPERTIES PREFIX "" UNITY_BUILD_MODE GROUP)

    foreach(suite regress isolation tap docs)
        string(TOUPPER ${suite}_FILES files)
        foreach(file IN LISTS ${files})
            cmake_path(GET file STEM name)
            add_test(NAME ${suite}.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/test-suites ${suite}
                     WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
            set_tests_properties(${suite}.${name} PROPERTIES
                                 LABELS ${suite}
                                 SKIP_REGULAR_EXPRESSION "^skipped "
                                 ENVIRONMENT "PG_CONFIG=${PG_CONFIG};BUILD=${PROJECT_BINARY_DIR};TESTS=${name}")
        endforeach()
    endforeach()
endif()
