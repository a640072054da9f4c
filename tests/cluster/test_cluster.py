"""Builds on a real Dask cluster, whose workers see neither the checkout nor the system's headers.

A worker takes seconds to start, so the tests share one cluster.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from indexing import BALLAST, header, source, typical_sources
from loopback_cluster import LoopbackCluster
from support import CINDEX, Project, need, wait_until

import cindex
from cindex.base.errors import CindexError
from cindex.cli import main
from cindex.indexer.cluster import check_cluster
from cindex.indexer.cluster.messages import Bundle, pack
from cindex.indexer.cluster.mirror import Mirror
from cindex.indexer.scheduler import Scheduler
from cindex.store.database import Store

FACTS = """SELECT path, variants.digest FROM variants JOIN files ON files.id = file ORDER BY 1, 2"""

TREE = (
    header("common.h", "#include <stdio.h>\n#include <cstddef>\nstruct Common { FILE *file; };")
    + header("more.h", "struct More : Common { std::size_t size; };")
    + typical_sources("common.h")
    + "".join(source(f"more{n}.cc", "common.h", "more.h", f"More more{n};") for n in range(3))
    + """
//- real/linked.h
#include "beside.h"
int linked;
//- real/beside.h
int beside_target;
//- links/beside.h
int beside_link;
//- link.cc
#include "links/linked.h"
#include "alias/deep.h"
//- real/deep.h
int deep;
//- computed.cc
#define TEXT(name) #name
#define PLUGIN(name) TEXT(plugins/name.h)
#include PLUGIN(first)
//- plugins/first.h
#include PLUGIN(second)
//- plugins/second.h
int from_computed_include;
//- tested.cc
#define HAS(name) __has_include(name)
#if __has_include("only_tested.h") && HAS(<zlib_absent.h>) == 0 && HAS(<stdlib.h>)
int tests_agree;
#endif
#include "one/same.h"
#define same other
#include "two/same.h"
//- only_tested.h
//- one/same.h
#pragma once
int same;
//- two/same.h
#pragma once
int same;
//- broken.cc
#include "absent.h"
#include "real/angled.h"
//- real/beside_broken.h
int found_despite_brackets;
//- real/angled.h
#include <beside_broken.h>
int after_the_error;
"""
)
ENDLESS = "".join(f"#define M{n + 1} M{n} + M{n}\n" for n in range(50)) + "#if M50\n#endif\n"


@pytest.fixture(scope="module")
def checkouts(tmp_path_factory):
    return tmp_path_factory.mktemp("checkouts").resolve()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, checkouts):
    need("bwrap")
    with closing(LoopbackCluster(tmp_path_factory.mktemp("cluster"), [checkouts])) as cluster:
        cluster.start_worker("first")
        cluster.wait_for_worker("first")
        yield cluster


@pytest.fixture
def project(checkouts, request):
    with closing(Project(checkouts / request.node.name)) as project:
        yield project


def assert_equals_local_build(indexer):
    remote = indexer.dump(), indexer.rows(FACTS), indexer.shared_units(), indexer.indexed.status
    Store.discard(indexer.context.workspace)
    status = indexer.build()
    assert remote == (indexer.dump(), indexer.rows(FACTS), indexer.shared_units(), status)


def mirrors(cluster):
    return list(cluster.directory.glob("*/*/*/cindex-*"))


def libclang_processes(cluster):
    trees = (cluster.process_tree(name) for name in cluster.processes)
    return [each for tree in trees for each in tree if "cindex.libclang.worker" in each.cmdline()]


def test_a_cluster_build_equals_a_local_build(cluster, indexer, capsys):
    indexer.flags = ("-I@ROOT@",)
    root = indexer.write(TREE).project.root
    (root / "links/linked.h").symlink_to("../real/linked.h")
    (root / "alias").symlink_to(root / "real")
    indexer.build(cluster=cluster.address)
    said = capsys.readouterr().err
    assert "repeated 2 with more files" in said and "on this machine" not in said, said
    assert indexer.names() >= {"beside_link", "deep", "from_computed_include", "tests_agree"}
    assert indexer.names() >= {
        "found_despite_brackets",
        "same",
        "other",
        "after_the_error",
        "_IO_FILE",
        "size_t",
    }
    assert len(indexer.shared_units()) == 6
    assert not list(root.glob(".cindex/pch/*.pch"))
    assert not mirrors(cluster) and not libclang_processes(cluster)
    assert_equals_local_build(indexer)


def test_what_cannot_be_shown_to_be_right_is_parsed_locally(cluster, indexer, capsys):
    computed_test = "#define TEXT(name) #name\n#define HAS(name) __has_include(TEXT(name.h))\n"
    computed_test += "#if HAS(hidden)\nint found_hidden;\n#endif"
    indexer.write(
        header("common.h", "int common;")
        + typical_sources("common.h")
        + source("tested.cc", "common.h", computed_test)
        + source("parent.cc", "alias/../up.h")
        + "//- hidden.h\n//- up.h\nint wrong_parent;\n//- a/up.h\nint right_parent;\n//- a/b/c.h\n"
    )
    (indexer.project.root / "alias").symlink_to("a/b")
    indexer.build(cluster=cluster.address)
    assert capsys.readouterr().err.count("1 parse ran on this machine") == 2
    assert indexer.names() >= {"found_hidden", "right_parent"}
    assert "tested.cc" in indexer.shared_units()
    assert_equals_local_build(indexer)


def test_a_parse_that_lacked_a_file_leaves_no_deduced_types_behind(cluster, indexer):
    indexer.write("""
        //- a.cc
        #define TEXT(name) #name
        #include TEXT(wide.h)
        #ifdef WIDE
        constexpr long base = 1;
        #else
        constexpr int base = 1;
        #endif
        #include "size.h"
        //- wide.h
        #define WIDE
        //- size.h
        constexpr auto size = base + 1;
    """).build(cluster=cluster.address)
    details = "SELECT details.* FROM details JOIN symbols ON id = symbol WHERE name = 'size'"
    assert "const long" in indexer.rows(details)[0]


def test_a_copy_waits_for_the_bundle_that_has_its_original(tmp_path):
    original = pack(Bundle(files={"/original.h": b"int same;"}))
    copy = pack(Bundle(files={"/other.h": b""}, copies={"/copy.h": "/original.h"}))
    mirror = Mirror(tmp_path)
    mirror.install_bundles([("copy", copy)])
    assert (mirror.root / "other.h").exists()
    mirror.install_bundles([("original", original), ("copy", copy)])
    assert (mirror.root / "copy.h").read_bytes() == b"int same;"


def test_a_worker_that_is_killed_halfway_costs_a_retry(cluster, indexer, capsys):
    units = "".join(source(f"u{n}.cc", "common.h", f"int u{n} = common;") for n in range(8))
    indexer.write(header("common.h", "int common;") + units)
    complete, completed = Scheduler.complete, []

    def complete_and_kill(scheduler, unit, *arguments, **keywords):
        complete(scheduler, unit, *arguments, **keywords)
        completed.append(unit)
        if len(completed) == 4:  # The files and the PCH are lost too, as no other worker has them.
            cluster.kill("first")
            shutil.rmtree(cluster.directory / "first")
            cluster.start_worker("second")

    with (
        mock.patch.object(Scheduler, "complete", complete_and_kill),
        mock.patch("cindex.indexer.cluster.runner._MAX_SUBMITTED", 3),  # Some units must be left.
    ):
        indexer.build(cluster=cluster.address, network_timeout=120)
    assert "The cluster ran 9 parses" in capsys.readouterr().err
    assert len(indexer.shared_units()) == 8
    assert_equals_local_build(indexer)


def test_ctrl_c_stops_the_workers_and_a_local_build_goes_on(cluster, project, capsys):
    project.write(f"//- common.h\n#pragma once\n{BALLAST}\n{typical_sources('common.h')}")
    build_here = ["-C", str(project.root), "build", "--clangd", "none"]
    assert main([*build_here, "--cluster", cluster.address]) == main(build_here) == 0
    assert "Parsed 0 units" in capsys.readouterr().err
    project.write(f"//- typical0.cc\n{ENDLESS}")
    command = [*CINDEX, "build", "--cluster", cluster.address]
    # Tests that run as a background job would pass on that SIGINT is ignored.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, cwd=project.root, preexec_fn=heed_ctrl_c) as build:
        wait_until(lambda: libclang_processes(cluster) or build.poll() is not None)
        assert mirrors(cluster)
        build.send_signal(signal.SIGINT)
    assert build.returncode == 130
    wait_until(lambda: not mirrors(cluster))
    assert not libclang_processes(cluster)
    project.write("//- typical0.cc\nint edited;")
    assert main(build_here) == 0
    said = capsys.readouterr().err
    assert "Parsed 1 unit" in said and "The cluster" not in said  # The address is not remembered.


def test_a_worker_with_another_cindex_is_refused_by_name(cluster, indexer, tmp_path):
    other = shutil.copytree(Path(cindex.__file__).parent, tmp_path / "cindex") / "__init__.py"
    other.write_text(other.read_text().replace(cindex.__version__, "0.0.1"))
    cluster.start_worker("outdated", {"PYTHONPATH": str(tmp_path)})
    try:
        cluster.wait_for_worker("outdated")
        with pytest.raises(CindexError, match=r"^The worker outdated has cindex 0\.0\.1 .*\.\nIns"):
            indexer.write("//- a.cc\nint a;").build(cluster=cluster.address)
    finally:
        cluster.kill("outdated")


def test_a_worker_with_another_libclang_is_refused_by_name(cluster, project):
    context = project.write("//- libclang.so\nAnother release.").context(cluster=cluster.address)
    context.pool.libclang = replace(context.pool.libclang, library=project.root / "libclang.so")
    with pytest.raises(CindexError, match=r"The worker (first|second) has libclang"):
        check_cluster(context)


def test_a_cluster_without_workers_is_an_error(tmp_path, indexer):
    with (
        closing(LoopbackCluster(tmp_path, [])) as empty,
        pytest.raises(CindexError, match=r"no workers for 2 s\.\nStart one with `dask worker"),
    ):
        indexer.write("//- a.cc\nint a;").build(cluster=empty.address, network_timeout=2)


@contextmanager
def closed_address():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"tcp://127.0.0.1:{reserved.getsockname()[1]}"


def test_an_unreachable_scheduler_is_an_error(indexer):
    with closed_address() as address, pytest.raises(CindexError, match=f"connect to .* {address}"):
        indexer.write("//- a.cc\nint a;").build(cluster=address, network_timeout=1)


def test_a_port_that_never_answers_is_an_error(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        command = [*CINDEX, "build", "--cluster", address, "--network-timeout", "1"]
        build = subprocess.run(command, cwd=project.root, capture_output=True, timeout=60)
    assert build.returncode == 2
    assert b"no answer in 2 s" in build.stderr and b"Traceback" not in build.stderr


def test_a_missing_dask_is_an_error(project, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with closed_address() as address:
        assert main(["-C", str(project.root), "build", "--cluster", address]) == 2
    assert "Install the extra `cindex[cluster]`" in capsys.readouterr().err


def test_the_checkout_cannot_give_the_address_and_a_local_build_imports_no_dask(project):
    with closed_address() as address:
        project.write(f'//- a.cc\nint a;\n//- cindex.toml\ncluster = "{address}"')
        said = project.run("build", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "`cluster` in cindex.toml is ignored" in said
    assert "cindex.indexer.update" in said and " distributed" not in said and " dask" not in said
