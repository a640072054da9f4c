// Converts values between C and Python, and defines the classes Cursor, Type, Location and Range.
#pragma once

#include <Python.h>
#include <structmember.h>

#include <cstddef>
#include <type_traits>

#include "clang_c.h"

// Owns one reference to a Python object. Null means that an exception is set.
class Owned {
public:
  explicit Owned(PyObject *object) : object(object) {}
  Owned(const Owned &) = delete;
  ~Owned() { Py_XDECREF(object); }
  operator PyObject *() const { return object; }
  // The reference for a caller, or null if an exception is set.
  PyObject *result() const { return PyErr_Occurred() ? nullptr : Py_NewRef(object); }

private:
  PyObject *object;
};

// An instance of one of the four classes.
template <class Value> struct Instance {
  PyObject head;
  // Only for a Cursor or a Type. Python reads these two most often, so they are converted once.
  PyObject *kind, *node;
  Value value;

  static inline PyTypeObject *pythonClass;
};

// From C to Python. Each returns a new reference.

inline PyObject *toPython(PyObject *borrowed) { return Py_XNewRef(borrowed); }
inline PyObject *toPython(const Owned &owned) { return toPython(static_cast<PyObject *>(owned)); }
inline PyObject *toPython(int number) { return PyLong_FromLong(number); }
inline PyObject *toPython(unsigned number) { return PyLong_FromUnsignedLong(number); }
inline PyObject *toPython(long long number) { return PyLong_FromLongLong(number); }
inline PyObject *toPython(const char *text) { return PyBytes_FromString(text ? text : ""); }

// As in ctypes, a null pointer is None.
inline PyObject *toPython(void *pointer) {
  return pointer ? PyLong_FromVoidPtr(pointer) : Py_NewRef(Py_None);
}

inline PyObject *toPython(String string) {
  PyObject *text = toPython(clang.getCString(string));
  clang.disposeString(string);
  return text;
}

template <class Value> PyObject *newInstance(PyTypeObject *pythonClass, const Value &value) {
  PyObject *object = PyType_GenericAlloc(pythonClass, 0);
  if (!object)
    return nullptr;
  auto *instance = reinterpret_cast<Instance<Value> *>(object);
  instance->value = value;
  if constexpr (std::is_same_v<Value, Cursor> || std::is_same_v<Value, Type>) {
    instance->kind = toPython(value.kind);
    instance->node = toPython(value.node);
  }
  return object;
}

template <class Value, class = std::enable_if_t<std::is_aggregate_v<Value>>>
PyObject *toPython(const Value &value) {
  return newInstance(Instance<Value>::pythonClass, value);
}

template <class... Items> PyObject *toTuple(const Items &...items) {
  return [](const auto &...owned) {
    return (owned && ...) ? PyTuple_Pack(sizeof...(owned), static_cast<PyObject *>(owned)...)
                          : nullptr;
  }(Owned(toPython(items))...);
}

// From Python to C. False means that an exception is set.

template <class Value> bool fromPython(PyObject *object, Value &value) {
  if constexpr (std::is_pointer_v<Value>) {
    value = reinterpret_cast<Value>(object == Py_None ? nullptr : PyLong_AsVoidPtr(object));
    return value || !PyErr_Occurred();
  } else if constexpr (std::is_integral_v<Value>) {
    long long number = PyLong_AsLongLong(object);
    value = static_cast<Value>(number);
    return number != -1 || !PyErr_Occurred();
  } else {
    if (!PyObject_TypeCheck(object, Instance<Value>::pythonClass)) {
      PyErr_Format(PyExc_TypeError, "expected %R, got %R", Instance<Value>::pythonClass, object);
      return false;
    }
    value = reinterpret_cast<Instance<Value> *>(object)->value;
    return true;
  }
}

inline bool fromPython(PyObject *object, PyObject *&borrowed) { return (borrowed = object); }

template <class... Values>
bool readArguments(PyObject *const *arguments, Py_ssize_t count, Values &...values) {
  if (count != sizeof...(values)) {
    PyErr_Format(PyExc_TypeError, "expected %zu arguments, got %zd", sizeof...(values), count);
    return false;
  }
  return (fromPython(*arguments++, values) && ...);
}

// The classes.

template <class Value> void destroy(PyObject *object) {
  auto *instance = reinterpret_cast<Instance<Value> *>(object);
  Py_XDECREF(instance->kind);
  Py_XDECREF(instance->node);
  PyTypeObject *pythonClass = Py_TYPE(object);
  reinterpret_cast<freefunc>(PyType_GetSlot(pythonClass, Py_tp_free))(object);
  Py_DECREF(reinterpret_cast<PyObject *>(pythonClass));
}

template <class Value, auto field> PyObject *getField(PyObject *object, void *) {
  return toPython(reinterpret_cast<Instance<Value> *>(object)->value.*field);
}

// The class method `from_address`, which copies the structure at an address.
template <class Value> PyObject *fromAddress(PyObject *pythonClass, PyObject *address) {
  const Value *value;
  if (!fromPython(address, value))
    return nullptr;
  return newInstance(reinterpret_cast<PyTypeObject *>(pythonClass), *value);
}

// The class method `Cursor.copy_of`.
inline PyObject *copyOfCursor(PyObject *pythonClass, PyObject *original) {
  Cursor cursor;
  if (!fromPython(original, cursor))
    return nullptr;
  return newInstance(reinterpret_cast<PyTypeObject *>(pythonClass), cursor);
}

// The constructor `Cursor(kind, xdata, node, detail, unit)`.
inline PyObject *newCursor(PyTypeObject *pythonClass, PyObject *arguments, PyObject *) {
  Cursor cursor;
  PyObject *node, *detail, *unit;
  if (!PyArg_ParseTuple(arguments, "iiOOO", &cursor.kind, &cursor.xdata, &node, &detail, &unit) ||
      !fromPython(node, cursor.node) || !fromPython(detail, cursor.detail) ||
      !fromPython(unit, cursor.unit))
    return nullptr;
  return newInstance(pythonClass, cursor);
}

template <class Value>
inline PyMemberDef kindAndNode[] = {
    {"kind", T_OBJECT_EX, offsetof(Instance<Value>, kind), READONLY},
    {"node", T_OBJECT_EX, offsetof(Instance<Value>, node), READONLY},
    {},
};

template <class Value, class... Slots>
bool addClass(PyObject *module, const char *name, Slots... own) {
  PyType_Slot slots[] = {{Py_tp_dealloc, reinterpret_cast<void *>(destroy<Value>)}, own..., {}};
  PyType_Spec spec = {name, sizeof(Instance<Value>), 0, Py_TPFLAGS_BASETYPE, slots};
  Instance<Value>::pythonClass = reinterpret_cast<PyTypeObject *>(PyType_FromSpec(&spec));
  return Instance<Value>::pythonClass && !PyModule_AddType(module, Instance<Value>::pythonClass);
}

inline bool addClasses(PyObject *module) {
  static PyGetSetDef cursorFields[] = {{"xdata", getField<Cursor, &Cursor::xdata>},
                                       {"detail", getField<Cursor, &Cursor::detail>},
                                       {"unit", getField<Cursor, &Cursor::unit>},
                                       {}};
  static PyGetSetDef locationFields[] = {{"raw", getField<Location, &Location::raw>}, {}};
  static PyGetSetDef rangeFields[] = {{"end", getField<Range, &Range::end>}, {}};
  static PyMethodDef cursorMethods[] = {{"from_address", fromAddress<Cursor>, METH_O | METH_CLASS},
                                        {"copy_of", copyOfCursor, METH_O | METH_CLASS},
                                        {}};
  static PyMethodDef locationMethods[] = {
      {"from_address", fromAddress<Location>, METH_O | METH_CLASS}, {}};
  using Slot = PyType_Slot;
  return addClass<Cursor>(module, "cindex.Cursor", Slot{Py_tp_members, kindAndNode<Cursor>},
                          Slot{Py_tp_getset, cursorFields}, Slot{Py_tp_methods, cursorMethods},
                          Slot{Py_tp_new, reinterpret_cast<void *>(newCursor)}) &&
         addClass<Type>(module, "cindex.Type", Slot{Py_tp_members, kindAndNode<Type>}) &&
         addClass<Location>(module, "cindex.Location", Slot{Py_tp_getset, locationFields},
                            Slot{Py_tp_methods, locationMethods}) &&
         addClass<Range>(module, "cindex.Range", Slot{Py_tp_getset, rangeFields});
}
