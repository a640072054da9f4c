// Makes a Python function of a function of libclang, given its address and its signature.
#pragma once

#include <cstring>
#include <initializer_list>
#include <tuple>

#include "values.h"

using FastFunction = PyObject *(*)(PyObject *self, PyObject *const *arguments, Py_ssize_t count);

inline PyMethodDef define(const char *name, FastFunction function) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void *>(function)), METH_FASTCALL};
}

// The letters in which ../api.py writes a signature.
template <class> constexpr char letter = '\0';
template <> inline constexpr char letter<void> = 'v';
template <> inline constexpr char letter<int> = 'i';
template <> inline constexpr char letter<unsigned> = 'u';
template <> inline constexpr char letter<long long> = 'q';
template <> inline constexpr char letter<void *> = 'p';
template <> inline constexpr char letter<String> = 'S';
template <> inline constexpr char letter<Cursor> = 'C';
template <> inline constexpr char letter<Type> = 'T';
template <> inline constexpr char letter<Location> = 'L';
template <> inline constexpr char letter<Range> = 'R';

template <class Signature> struct Caller;

template <class Result, class... Arguments> struct Caller<Result(Arguments...)> {
  static constexpr char signature[] = {letter<Result>, '(', letter<Arguments>..., ')', '\0'};

  // `self` is a capsule with the address of the function.
  static PyObject *call(PyObject *self, PyObject *const *arguments, Py_ssize_t count) {
    auto function = reinterpret_cast<Result (*)(Arguments...)>(PyCapsule_GetPointer(self, nullptr));
    std::tuple<Arguments...> values;
    if (!std::apply([&](auto &...each) { return readArguments(arguments, count, each...); },
                    values))
      return nullptr;
    if constexpr (std::is_void_v<Result>) {
      std::apply(function, values);
      return Py_NewRef(Py_None);
    } else {
      return toPython(std::apply(function, values));
    }
  }

  static inline PyMethodDef definition = define(signature, call);
};

template <class... Signatures> PyMethodDef *findCaller(const char *signature) {
  for (PyMethodDef *definition : {&Caller<Signatures>::definition...})
    if (!std::strcmp(definition->ml_name, signature))
      return definition;
  return nullptr;
}

// bind(address, signature)
inline PyObject *bind(PyObject *, PyObject *const *arguments, Py_ssize_t count) {
  void *address;
  PyObject *text;
  if (!readArguments(arguments, count, address, text))
    return nullptr;
  const char *signature = PyUnicode_AsUTF8AndSize(text, nullptr);
  if (!signature)
    return nullptr;
  using Pointer = void *;
  PyMethodDef *caller =
      findCaller<Cursor(Cursor), Cursor(Cursor, unsigned), Cursor(Type), Cursor(Pointer),
                 Cursor(Pointer, Location), Location(Cursor), Location(Range), Location(Pointer),
                 Location(Pointer, Pointer, unsigned), Range(Cursor), String(Cursor),
                 String(Cursor, Pointer), String(Type), String(Pointer), String(Pointer, unsigned),
                 Type(Cursor), Type(Cursor, unsigned), Type(Type), Type(Type, unsigned),
                 int(Cursor), int(Location), int(Type), int(Pointer), int(Pointer, unsigned),
                 Pointer(Cursor), Pointer(Pointer), Pointer(Pointer, unsigned), long long(Type),
                 unsigned(Cursor), unsigned(Type), unsigned(Pointer),
                 void(Cursor, Pointer, Pointer), void(Location, Pointer, Pointer, Pointer, Pointer),
                 void(Pointer), void(Pointer, Range, Pointer, Pointer),
                 void(Pointer, int, unsigned), void(Pointer, Pointer, unsigned)>(signature);
  if (!caller)
    return PyErr_Format(PyExc_ValueError, "%s is not among the signatures of functions.h",
                        signature);
  Owned capsule(PyCapsule_New(address, nullptr, nullptr));
  return capsule ? PyCFunction_New(caller, capsule) : nullptr;
}
