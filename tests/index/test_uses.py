"""Which calls and references the queries find, for each construct that hides one.

A line of a fixture ends in a comment with its labels. A test expects the labels of its results,
each followed by the result's `via`, if it has one.
"""

import re
from contextlib import closing
from dataclasses import replace

import pytest
from indexing import Indexer, name_of_binding
from support import Project, need_python_headers

from cindex.api import open_snapshot
from cindex.store.database import Store
from cindex.workspace.checkout import Workspace

IMPLIED = """
    //- implied.cc
    struct Part {
      Part();
      Part(int);
      Part(const Part&);
      Part& operator=(const Part&);
      ~Part();
    };
    struct Key { bool operator==(const Key&) const; operator int() const; };
    bool differ(Key a, Key b) { return a != b; } // rewritten
    int convert(Key key) { return key; } // conversion
    struct Cursor { int operator*(); void operator++(); };
    bool operator!=(Cursor, Cursor);
    struct Bag {};
    Cursor begin(Bag&), end(Bag&);
    int limit();
    void loop(Bag bag) { for (int n = limit(); int x : bag) {} } // range-for

    struct Guard { ~Guard(); };
    Guard make();
    void local() { Guard guard; } // local
    void temporary() { make(); } // temporary
    void drop(Guard* guard) { delete guard; } // delete
    Guard returned() { return make(); }
    Guard* allocated() { return new Guard(); }
    void borrowed(Guard& guard) { Guard& same = guard; }

    struct Root { Root(); Root(char); };
    struct Branch : Root { Branch() {} }; // base
    struct Heir : Root { using Root::Root; }; // inheriting
    void inherit() { Heir heir('a'); } // inherited
    struct Owner { Part part; ~Owner(); };
    Owner::~Owner() {} // member
    struct Plain { Part part; }; // plain
    void copy(Plain& a, Plain& b) { a = b; } // assigned

    int seed();
    struct Seeded { int value = seed(); Seeded(); }; // initializer
    Seeded::Seeded() {} // constructor
    int fallback();
    void with_default(int value = fallback()); // default
    void omits() { with_default(); } // omitted
    void gives() { with_default(1); }
    struct Pooled { static void* operator new(unsigned long); };
    void allocate() { new Pooled; } // new
    struct Shared { Shared(); };
    struct Middle : virtual Shared { Middle(int); };
    struct Leaf : Middle { Leaf() : Middle(1) {} }; // virtual-base
    struct Slot { Slot(); };
    void fill() { Slot slots[3] = {}; } // filler
    [[deprecated("use alignas(0x40000000) or cleanup(fill)")]] void old();
    //- cleanup.c
    static void release(int* value) {}
    #define OWNED __attribute__((cleanup(release)))
    void scoped(void) { OWNED int value = 0; } // cleanup
    //- other_cleanup.c
    static void release(int* value) {}
"""
TEMPLATES = """
    //- library/box.h
    #pragma GCC system_header
    template <class T> struct Box {
      template <class... A> void emplace(A&&... a) { build(a...); }
      template <class... A> void build(A... a) { value = new T(a...); }
      bool is_less(T& other) { return *value < other; }
      ~Box() { delete value; }
      T* value;
    };
    //- templates.h
    #pragma once
    template <class Device> void launch(Device& device) { device.wait(); } // parameter
    template <class F> void apply(F function) { function(1); } // functor
    template <class T> struct Base {
      void run() { static_cast<T*>(this)->step(); } // crtp
      int size() { return static_cast<T*>(this)->count; } // field
      void reset(); // reset
    };
    template <class T> struct Pool : Base<T> {
      using Base<T>::reset; // using
      void clear() { reset(); } // inherited
    };
    template <class T, class... A> T* create(A... a) { return new T(a...); } // factory
    template <void (*function)()> void call() { function(); } // pointer
    template <class T> struct Registrar { static const bool done; };
    template <class T> const bool Registrar<T>::done = T::enrol(); // static-member
    template <class T> int size_of = T::measure(); // variable-template
    template <class T> void print(T value) { value << 1; }
    //- templates.cc
    #include "library/box.h"
    #include "templates.h"
    struct Gpu { void wait(); };
    struct Idle { void wait(); };
    struct Twice { void operator()(int); };
    struct Walker : Base<Walker> { void step(); int count; };
    struct Socket { Socket(int); Socket(const char*, int); ~Socket(); };
    bool operator<(Socket&, Socket&);
    struct Lamp { void dim(); };
    void hook();
    struct Plugin { static bool enrol(); static int measure(); };
    int plugin = Registrar<Plugin>::done + size_of<Plugin>;
    void use(Gpu gpu, Walker walker, Lamp lamp, Socket& other) {
      launch(gpu), apply(Twice()), walker.run(), walker.size(), call<hook>();
      Box<Socket> box; // box
      box.emplace(80); // emplace
      box.emplace("path", 1);
      box.is_less(other); // compared
      create<Socket>(443); // create
      [](auto& any) { any.dim(); }(lamp); // lambda
    }
    //- stream.cc
    struct Stream {};
    void operator<<(Stream, int);
    #include "templates.h"
"""
VIRTUAL = """
    //- virtual.cc
    struct Writer { virtual void flush(); virtual void operator()(); virtual ~Writer(); };
    struct Buffered : Writer {};
    struct File : Buffered { void flush() override; void operator()() override; ~File(); };
    struct Null : Writer { using Writer::flush; void flush() override; }; // using
    void finish(Writer& writer) { writer.flush(); } // base
    void qualified(Writer& writer) { writer.Writer::flush(); } // qualified
    void sibling(Null& null) { null.flush(); }
    void exact(File& file) { file.flush(); } // exact
    void invoke(Writer& writer) { writer(); } // operator
    void destroy(Writer* writer) { delete writer; } // delete
    void on_stack() { Writer writer; }
"""
NAMES = """
    //- macros.c
    #define LEVEL 3 // level
    #define IS_ON() (LEVEL > 2) // body
    #define PASTE(LEVEL) LEVEL + LEVEL_##LEVEL
    #define EACH(X) X(red)
    #define ENTRY(name) name,
    enum colour { EACH(ENTRY) }; // argument
    #if 1
    #elif LEVEL > 1 // unevaluated
    #endif
    #ifdef NEVER_DEFINED // undefined
    #endif
    #undef LEVEL // undef
    //- other_macros.c
    #define TWICE (2 * LEVEL)
    //- names.cc
    #define GUARDED_BY(x) __attribute__((guarded_by(x)))
    struct __attribute__((capability("mutex"))) Mutex {};
    namespace locks { Mutex global; int total GUARDED_BY(global); } // global
    namespace unrelated { Mutex global; }
    struct Table {
      Mutex mutex;
      int rows GUARDED_BY(mutex); // field
      void grow() __attribute__((requires_capability(mutex))); // method
    };
    struct Row { Table* table; int cell GUARDED_BY(table->mutex); }; // chain
    namespace geo { struct Point {}; void draw(); }
    using geo::Point; // using
    namespace short_geo = geo; // alias
    void move(Point point); // through
    void paint() { using geo::draw; } // local-using
    int scale(int factor) { // parameter
      int sum = factor; // outer
      { int sum = 0; sum++; } // inner
      return sum + factor; // return
    }
    //- view.m
    @protocol Drawable @end
    @interface View { int width; } - (void)show; + (void)create; @property int depth; @end
"""
IDENTITY = """
    //- order.h
    struct Order { int compare(); };
    int shared();
    //- sort.cc
    #include "order.h"
    int sort(Order& order) { return order.compare(); } // library
    int main() { return shared(); } // first
    //- order_test.cc
    struct Order { int compare() { return 0; } };
    int by_hand();
    int main() { return Order().compare() + by_hand(); } // test
    int shared() { return 0; } // shared
    //- by_hand.cc
    int by_hand() { return 0; } // by-hand
"""
BROKEN = """
    //- broken.cc
    struct Db { Db(int, int); int write(int, int); void read(int, int); void read(char*); };
    template <class T> T* build() { return new T(1); } // template
    struct Store { virtual void put(int, int); };
    struct Disk : Store { void put(int, int) override; };
    template <class T> void save(T& any) { any.put(1); } // in-template
    void keep(Store& store) {
      store.put( // split
        1);
      auto later = [&] { return store.put(1); }; // in-lambda
      save(store);
    }
    #define WRITE(db) db.write(1)
    void use(Db& db) {
      db.write(1); // arguments
      WRITE(db); // macro
      db.read(1.5); // overloads
      Db other(1); // constructor
      build<Db>();
      auto pointer = &Db::write;
    }
"""


def index_fixtures(project, **settings):
    indexer = Indexer(project).write(IMPLIED + TEMPLATES + VIRTUAL + NAMES + IDENTITY + BROKEN)
    indexer.context = project.context(**settings)
    indexer.build(
        [
            replace(each, flags=(*each.flags, "-std=c++20")) if each.language == "c++" else each
            for each in indexer.entries()
        ]
    )
    return indexer


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("uses").resolve())
    status = index_fixtures(project).indexed.status
    assert (status.with_errors, project.json("check")[0]["count"]) == (1, 1)
    yield project
    project.close()


def ask(project, query, subject, **options):
    """A subject `FILE@TEXT` is the position of the first such text in the file."""
    file, _, text = subject.partition("@")
    if text:
        before = (project.root / file).read_text().partition(text)[0].split("\n")
        subject = f"{project.root / file}:{len(before)}:{len(before[-1]) + 1}"
    with open_snapshot(Workspace(project.root)) as index:
        return getattr(index, query)(subject, **options)


def labels(project, query, subject, **options):
    found = set()
    for each in ask(project, query, subject, **options):
        line = (project.root / each.file).read_text().splitlines()[each.line - 1]
        label = match[1] if (match := re.search(r"// ([\w-]+)$", line)) else line
        found.add(f"{label}:{each.via}" if each.via else label)
    return found


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("Key::operator==", "rewritten"),
        ("Key::operator int", "conversion"),
        *((name, "range-for") for name in ("begin", "end", "operator!=", "operator++", "limit")),
        ("~Guard", "local temporary delete"),
        ("implied.cc@Root();", "base"),
        ("implied.cc@Root(char", "inheriting inherited:implicit"),
        ("~Part", "member"),
        ("Part::operator=", "plain assigned:implicit"),
        ("seed", "initializer constructor"),
        ("fallback", "default omitted"),
        ("Pooled::operator new", "new"),
        ("cleanup.c@release", "cleanup"),
        ("other_cleanup.c@release", ""),
        ("Gpu::wait", "parameter"),
        ("Idle::wait", ""),
        ("Twice::operator()", "functor"),
        ("Walker::step", "crtp"),
        ("Base::reset", "inherited"),
        ("hook", "pointer"),
        ("Lamp::dim", "lambda"),
        ("templates.cc@Socket(int", "factory emplace:template create:template"),
        ("~Socket", "box:template"),
        ("operator<", "compared:template"),
        ("operator<<", ""),
        ("File::flush", "base:virtual exact"),
        ("File::operator()", "operator:virtual"),
        ("~File", "delete:virtual"),
        ("order.h@compare", "library"),
        ("order_test.cc@compare", "test"),
        ("by_hand.cc@by_hand", "test"),
        ("order_test.cc@shared", "first"),
        ("Db::write", "arguments:unresolved macro:unresolved"),
        ("Disk::put", "split:unresolved in-lambda:unresolved in-template:unresolved"),
        ("Shared::Shared", "virtual-base"),
        ("Slot::Slot", "filler"),
        ("fill", ""),
        ("Plugin::enrol", "static-member"),
        ("Plugin::measure", "variable-template"),
        ("Db::read", "overloads:unresolved"),
        ("Db::Db", "constructor:unresolved template:unresolved"),
    ],
)
def test_callers(project, function, expected):
    assert labels(project, "callers", function) == set(expected.split())


@pytest.mark.parametrize(
    ("symbol", "expected"),
    [
        ("Walker::count", "field"),
        ("Base::reset", "using inherited"),
        ("macros.c@LEVEL", "body unevaluated undef"),
        ("Writer::flush", "using base qualified"),
        ("ENTRY", "argument"),
        ("NEVER_DEFINED", "undefined"),
        ("Table::mutex", "field method chain"),
        ("locks::global", "global"),
        ("unrelated::global", ""),
        ("geo::Point", "using through"),
        ("geo::draw", "local-using"),
        ("names.cc@sum = factor", "return"),
        ("names.cc@factor", "outer return"),
        ("order.h@Order", "library"),
    ],
)
def test_references(project, symbol, expected):
    assert labels(project, "references", symbol) == set(expected.split())


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("templates.h@reset; // using", "reset"),
        ("templates.h@reset(); }", "reset"),
        ("macros.c@LEVEL > 2", "level"),
        ("names.cc@sum + factor", "outer"),
        ("short_geo", "alias"),
        ("names.cc@sum++", "inner"),
        ("names.cc@factor; // return", "parameter"),
        ("order_test.cc@by_hand", "by-hand"),
        ("sort.cc@shared", "shared"),
    ],
)
def test_what_a_position_leads_to(project, position, expected):
    query = "declarations" if expected == "reset" else "definitions"
    assert labels(project, query, position) == {expected}


def test_direct_leaves_out_virtual_dispatch(project):
    def callees(**options):
        return {(each.name, each.via) for each in ask(project, "callees", "finish", **options)}

    assert labels(project, "callers", "File::flush", direct=True) == {"exact"}
    assert callees(direct=True) == {("Writer::flush", None)}
    assert callees() - callees(direct=True) == {
        ("File::flush", "virtual"),
        ("Null::flush", "virtual"),
    }


def test_the_ctypes_binding_finds_what_the_compiled_one_does(tmp_path, monkeypatch):
    need_python_headers()
    tables = ("occurrences", "symbols", "relations", "details", "source_ranges", "locals", "errors")
    facts = {}
    for binding in ("compiled", "ctypes"):
        monkeypatch.setenv("CINDEX_BINDING", binding)
        with closing(Project(tmp_path.resolve())) as project:
            Store.discard(Workspace(project.root))
            indexer = index_fixtures(project, jobs=1)
            assert indexer.context.pool.call(name_of_binding).endswith(f"{binding}_binding")
            facts[binding] = [indexer.rows(f"SELECT * FROM {table}") for table in tables]
    assert all(facts["ctypes"]) and facts["compiled"] == facts["ctypes"]


def test_each_program_has_its_own_main(project):
    assert [each.name for each in ask(project, "callees", "sort.cc@main")] == ["shared"]


def test_a_cleanup_function_is_a_callee(project):
    assert [each.name for each in ask(project, "callees", "scoped")] == ["release"]


def test_members_that_the_compiler_supplies_are_in_no_listing(project):
    assert ask(project, "definitions", "Plain::operator=")[0].roles[-1] == "implicit"
    assert "Plain::operator=" not in {each.name for each in ask(project, "outline", "implied.cc")}
    assert [each.name for each in ask(project, "derived", "~Writer").results] == ["File::~File"]


def test_objective_c_symbols_have_kinds(project):
    kinds = {each.name: each.kind for each in ask(project, "outline", "view.m")}
    assert kinds.items() >= {
        ("Drawable", "protocol"),
        ("View", "class"),
        ("View::width", "field"),
        ("View::show", "method"),
        ("View::create", "static-method"),
        ("View::depth", "property"),
    }


def test_a_library_forwards_no_call_to_a_builtin_that_the_checkout_uses_first(tmp_path):
    with closing(Project(tmp_path.resolve())) as project:  # The module's project is shared.
        indexer = Indexer(project)
        indexer.flags = ("-isystem", "@ROOT@/library")
        indexer.write("""
            //- library/pass.h
            template <class T> void pass(T t) { if (__builtin_expect(1, 1)) __sync_state(t); }
            //- a.cc
            long first() { return __builtin_expect(1, 1); }
            #include <pass.h>
            struct Job {}; void __sync_state(Job);
            void start() { pass(Job()); }
        """).build()
        on_last_line = {each["name"] for each in indexer.dump() if each["line"] == 4}
        assert on_last_line & {"__sync_state", "__builtin_expect"} == {"__sync_state"}
