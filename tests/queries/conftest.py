"""One small project for the tests of the queries."""

import pytest
from chains import indexed_project

import cindex

PROJECT = r"""
    //- db/db.h
    #pragma once
    #include "util/slice.h"
    namespace kv {
    class Options;
    struct Closable { virtual void Close(); };
    struct Named {};
    /// A key-value store.
    struct DB : Closable, Named {
      /// Writes one key.
      /// It may block.
      virtual int Write(const Slice& key, int flags = 1 < 2) = 0;
      int Put(const Slice& key) { return Write(key); }
      enum Mode { kRead, kWrite };
      union { int small; long large; };
    };
    struct DiskDB : DB { int Write(const Slice& key, int flags) override; void Close() override; };
    struct CachedDB : DiskDB { int Write(const Slice&, int) override; };
    struct Out {};
    Out& operator<<(Out& out, const Slice& slice);
    long operator""_kb(unsigned long long);
    int Append(), Sync(), Even(int), Odd(int);
    }
    //- db/db.cc
    #include "db/db.h"
    namespace kv {
    int DiskDB::Write(const Slice& key, int flags) {
      Append();
      return Sync();
    }
    int CachedDB::Write(const Slice& key, int) { return DiskDB::Write(key, 0); }
    int Append() { return Sync(); }
    int Sync() { return 0; }
    int Even(int n) { return n ? Odd(n - 1) : Sync(); }
    int Odd(int n) { return Even(n - 1); }
    Out& operator<<(Out& out, const Slice&) { Sync(); return out; }
    long operator""_kb(unsigned long long) { return Sync(); }
    static void helper() {}
    }
    //- util/slice.h
    #pragma once
    namespace kv {
    template <class A, class B> struct Pair {};
    struct Slice {
      Slice();
      Slice(const char* text);
      Slice(char const* data, unsigned long size);
      Slice(const kv::Pair<int, char>& parts, void (*release)(int) = nullptr) : size_{0} {}
      char& at(int);
      const char& at(int) const;
      int size_ = 0;  ///< In bytes.
    };
    }
    // Doubles its argument.
    #define TWICE(x) \
      ((x) + (x))
    //- tools/main.cc
    #include <unistd.h>
    #include "db/db.h"
    namespace kv { static void helper() {} }
    namespace net { void Write(); }
    int undeclared();
    int run(kv::DB& db) {
      int unused = 0;
      undeclared();
      return db.Put("key") + unused;
    }
    //- tools/other.cc
    namespace kv { int Sync(); }
    int undeclared() { return kv::Sync(); /* ESCAPE */ }
    """


@pytest.fixture(scope="package")
def kv(tmp_path_factory):
    return indexed_project(tmp_path_factory, PROJECT.replace("ESCAPE", "\x1b[2J")).build()


@pytest.fixture
def index(kv):
    return cindex.open(kv.root)
