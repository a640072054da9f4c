// Turns a location into the tuple of its file, line and column.
#pragma once

#include "values.h"

// Unlike other pointers, a null file is 0.
inline PyObject *toPosition(void *file, unsigned line, unsigned column) {
  return toTuple(Owned(PyLong_FromVoidPtr(file)), line, column);
}

inline PyObject *filePosition(Location location) {
  void *file = nullptr;
  unsigned line = 0, column = 0;
  clang.getFileLocation(location, &file, &line, &column, nullptr);
  return toPosition(file, line, column);
}

// The position of a CXIdxLoc.
inline PyObject *indexPosition(Location location) {
  void *file = nullptr;
  unsigned line = 0, column = 0;
  clang.indexLoc_getFileLocation(location, nullptr, &file, &line, &column, nullptr);
  return toPosition(file, line, column);
}

inline PyObject *position(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  Location location;
  return readArguments(arguments, count, location) ? filePosition(location) : nullptr;
}

inline PyObject *cursorPosition(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  Cursor cursor;
  return readArguments(arguments, count, cursor) ? filePosition(clang.getCursorLocation(cursor))
                                                 : nullptr;
}
