"""Each way of installing, into a scratch folder, and the main job run from there."""
import fcntl
import json
import os
import re
import shutil
import stat
import subprocess
import sys

import pytest

from support.daemon import BUILD, ROOT, Daemon

pytestmark = pytest.mark.plain

# Nothing may lead back to the checkout, or to the make that runs these tests.
ENV = {name: value for name, value in os.environ.items()
       if not re.match("MAKE|MFLAGS|PYTHON|MATLUNCH|PREFIX|DESTDIR", name)}


def run(*command, cwd="/", status=0, **env):
    result = subprocess.run(command, cwd=cwd, env={**ENV, **env}, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert result.returncode == status, result.stdout
    return result.stdout


def make(*arguments, **options):
    """Installs no packages, and takes turns with the other tests that share the build."""
    with open(BUILD / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return run("make", "NEED=", f"BUILD={os.path.relpath(BUILD, ROOT)}", *arguments, cwd=ROOT,
                   **options)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_main_job(command_line, folder, program=BUILD / "matlunchd"):
    rows = folder / "rows.csv"
    rows.write_text("a,b\n1,0\n2,0\n")
    with Daemon(folder / "daemon", program=program) as daemon:
        output = run(command_line, "stream", rows, "--learner", "kt", "--session", "s", "--json",
                     "--port", str(daemon.port))
        daemon.stop()
    replies = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    # KT on two like outcomes: (2 + 1/2) / (2 + 1).
    assert replies[-1]["density"][0][0] == pytest.approx(5 / 6)


def check_c_example(libraries, folder, **env):
    flags = run("pkg-config", "--cflags", "--libs", "matlunch",
                PKG_CONFIG_LIBDIR=libraries / "pkgconfig", **env)
    source = shutil.copy(ROOT / "clients/examples/embed.c", folder)
    run("cc", source, *flags.split(), "-lm", "-o", folder / "embed")
    assert re.search(r"NEEDED +libmatlunch\.so\.\d+\.\d+\n", run("objdump", "-p", folder / "embed"))
    assert "axis (0.60, 0.80, " in run(folder / "embed", LD_LIBRARY_PATH=libraries)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def test_the_installed_programs_do_the_main_job(prefix, tmp_path):
    check_main_job(prefix / "bin/matlunch", tmp_path, prefix / "bin/matlunchd")


def test_the_c_example_builds_with_pkg_config(prefix, tmp_path):
    check_c_example(prefix / "lib", tmp_path)


def test_the_library_exports_what_its_header_declares(prefix):
    exported = run("nm", "-D", "--defined-only", "-j", prefix / "lib/libmatlunch.so").split()
    declared = re.findall(r"\b(matlunch_\w+)\(", (prefix / "include/matlunch.h").read_text())
    assert set(exported) == set(declared) and "matlunch_update" in exported


def test_the_units_are_sound_and_follow_the_prefix(prefix):
    service = prefix / "lib/systemd/system/matlunchd.service"
    sockets = service.with_suffix(".socket")
    assert run("systemd-analyze", "verify", service, sockets, MANPATH=prefix / "share/man") == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", service)
    assert f"ExecStart={prefix}/bin/matlunchd " in service.read_text()
    assert f"EnvironmentFile=-{prefix}/etc/default/matlunchd\n" in service.read_text()
    assert re.findall("(?m)^Listen.*=([^/].*)", sockets.read_text()) == ["127.0.0.1:7070"]


@pytest.mark.parametrize("page", ["matlunchd", "matlunch", "matlunch-stream", "matlunch-export"])
def test_a_man_page_has_every_flag(prefix, page):
    program, *command = page.split("-")
    flags = re.findall(r"--[a-z-]*[a-z]", run(prefix / "bin" / program, *command, "--help"))
    text = run("man", "--warnings", "--no-hyphenation", page, MANPATH=prefix / "share/man",
               MANWIDTH="1000", LC_ALL="C")
    assert text.startswith(page.upper()) and not re.search("@[A-Z]+@", text)
    assert flags and not [flag for flag in flags if flag not in text]


def test_the_operations_page_has_every_flag_of_the_daemon():
    flags = set(re.findall(r"(?m)^ +(--[a-z-]+)", run(BUILD / "matlunchd", "--help")))
    page = (ROOT / "docs/operations.md").read_text()
    assert set(re.findall(r"(?m)^\| `(--[a-z-]+)", page)) == flags - {"--usage"}


def test_a_staged_install_is_undone_but_for_edited_settings(tmp_path):
    stage = tmp_path / "a stage"
    settings = stage / "etc/default/matlunchd"
    make("install", f"DESTDIR={stage}")
    service = (stage / "usr/local/lib/systemd/system/matlunchd.service").read_text()
    assert "ExecStart=/usr/local/bin/matlunchd " in service and str(stage) not in service
    make("uninstall", f"DESTDIR={stage}")
    assert files_in(stage) == set()

    settings.write_text("MATLUNCHD_FLAGS=--threads=1\n")
    make("install", f"DESTDIR={stage}")
    make("uninstall", f"DESTDIR={stage}")
    assert files_in(stage) == {"etc/default/matlunchd"}
    assert settings.read_text() == "MATLUNCHD_FLAGS=--threads=1\n"


@pytest.mark.parametrize("path", ["~/.local", "/opt/my tools"])
def test_a_prefix_that_a_unit_cannot_hold_is_refused(tmp_path, path):
    assert "absolute path" in make("install", f"PREFIX={path}", f"DESTDIR={tmp_path}/", status=2)
    assert files_in(tmp_path) == set()


def test_the_debian_package(tmp_path):
    make("deb")
    [package] = BUILD.glob("matlunch_*.deb")
    root = tmp_path / "root"
    run("dpkg-deb", "--raw-extract", package, root)
    daemon = root / "usr/bin/matlunchd"
    check_main_job(root / "usr/bin/matlunch", tmp_path, daemon)
    [libraries] = (root / "usr/lib").glob("*-linux-*")
    check_c_example(libraries, tmp_path, PKG_CONFIG_SYSROOT_DIR=root,
                    PKG_CONFIG_ALLOW_SYSTEM_CFLAGS="1", PKG_CONFIG_ALLOW_SYSTEM_LIBS="1")

    depends = {each.split()[0] for each in run("dpkg-deb", "-f", package, "Depends").split(",")}
    assert {"libuv1", "libsystemd0", "libopenblas0-pthread", "python3-numpy"} <= depends
    binary = run("readelf", "-W", "--dynamic", "--segments", "--dyn-syms", daemon)
    for protection in ("NOW PIE", "GNU_RELRO", "__stack_chk_fail", "printf_chk"):
        assert protection in binary

    assert (root / "DEBIAN/conffiles").read_text() == "/etc/default/matlunchd\n"
    assert stat.S_IMODE((root / "etc/default/matlunchd").stat().st_mode) == 0o600
    postinst = (root / "DEBIAN/postinst").read_text()
    assert postinst.index("systemd-sysusers") < postinst.index("enable 'matlunchd.service'")
    (root / "etc/group").touch()
    run("systemd-sysusers", f"--root={root}")
    assert (root / "etc/group").read_text().startswith("matlunch:")
    # dpkg removes what a package holds and what its scripts name. The sessions are neither.
    assert not (root / "var").exists()
    for script in ("prerm", "postrm"):
        assert not re.search(r"/var|\brm\b|\bclean\b", (root / "DEBIAN" / script).read_text())


def pip(python, command, *arguments):
    run(python, "-m", "pip", "--isolated", "--no-cache-dir", command, "--no-index",
        "--no-build-isolation", *arguments)


def as_wheel(repository):
    pip(sys.executable, "wheel", "--no-deps", "-w", repository, repository / "clients/python")
    return next(repository.glob("matlunch-*-py3-none-any.whl"))


def as_git_url(repository):
    for command in ("init", "add .", "-c user.name=test -c user.email= commit -m test"):
        run("git", *command.split(), cwd=repository, GIT_CONFIG_GLOBAL=os.devnull)
    return f"git+{repository.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("publish", [as_wheel, as_git_url])
def test_pip_installs_the_client(publish, tmp_path):
    repository, venv = tmp_path / "repository", tmp_path / "venv"
    shutil.copytree(ROOT / "clients/python", repository / "clients/python")
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    pip(venv / "bin/python", "install", "--no-compile", publish(repository))
    shutil.rmtree(repository)

    check_main_job(venv / "bin/matlunch", tmp_path)
    [package] = venv.glob("lib/*/site-packages/matlunch")
    sources = files_in(ROOT / "clients/python/matlunch")
    assert {name for name in sources if "__pycache__" not in name} <= files_in(package)
