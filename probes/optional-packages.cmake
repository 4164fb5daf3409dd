# A dependency provider that lets a configure go on past each package that is missing, and names it.
# Source: CMake's manual of cmake_language(SET_DEPENDENCY_PROVIDER).

# The macros keep these policies, whatever the project chooses.
cmake_policy(VERSION 3.24)

macro(buildprobe_provide method name)
  set(buildprobe_${name}_arguments ${ARGN})
  list(REMOVE_ITEM buildprobe_${name}_arguments REQUIRED)
  # Components may follow REQUIRED with no keyword of their own.
  if("${ARGN}" MATCHES "(^|;)REQUIRED;" AND NOT "${ARGN}" MATCHES "(^|;)COMPONENTS;")
    set(buildprobe_${name}_arguments ${ARGN})
    list(TRANSFORM buildprobe_${name}_arguments REPLACE "^REQUIRED$" COMPONENTS)
  endif()
  find_package(${name} ${buildprobe_${name}_arguments} BYPASS_PROVIDER)
  string(TOUPPER "${name}" buildprobe_upper)
  if("${ARGN}" MATCHES "(^|;)REQUIRED(;|$)" AND NOT ${name}_FOUND AND NOT ${buildprobe_upper}_FOUND)
    message(STATUS "buildprobe lacks|${name}|${CMAKE_CURRENT_LIST_FILE}")
    # Otherwise CMake would search again, and stop.
    set(${name}_FOUND TRUE)
  endif()

  # Each search for PkgConfig defines its commands anew, so `_pkg_check_modules` is always the original.
  if("${name}" STREQUAL "PkgConfig" AND COMMAND pkg_check_modules)
    cmake_language(EVAL CODE [[
      macro(pkg_check_modules prefix)
        set(buildprobe_modules ${ARGN})
        list(REMOVE_ITEM buildprobe_modules REQUIRED)
        _pkg_check_modules(${prefix} ${buildprobe_modules})
        if("${ARGN}" MATCHES "(^|;)REQUIRED(;|$)" AND NOT ${prefix}_FOUND)
          list(FILTER buildprobe_modules EXCLUDE REGEX "^(QUIET|IMPORTED_TARGET|GLOBAL|NO_CMAKE_.*)$")
          foreach(buildprobe_module IN LISTS buildprobe_modules)
            _pkg_check_modules(buildprobe_one QUIET ${buildprobe_module})
            if(NOT buildprobe_one_FOUND)
              message(STATUS "buildprobe lacks|${buildprobe_module}|${CMAKE_CURRENT_LIST_FILE}")
            endif()
          endforeach()
        endif()
      endmacro()
    ]])
  endif()
endmacro()

cmake_language(SET_DEPENDENCY_PROVIDER buildprobe_provide SUPPORTED_METHODS FIND_PACKAGE)
