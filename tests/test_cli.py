import stat
import subprocess
import sys


def test_an_error_cannot_drive_the_terminal(run_monitor, tmp_path):
    error = run_monitor("score", tmp_path / "a\x1b[2Jb", "--truth", tmp_path / "truth.txt", ok=False).stderr
    assert "\x1b" not in error
    assert len(error.splitlines()) == 1


def test_a_name_that_the_terminal_cannot_show_is_spelled_out(run_monitor, tmp_path):
    (tmp_path / "é.txt").write_text("u 1 3\n")
    (tmp_path / "truth.txt").write_text("u 1\n")
    done = run_monitor(
        "score", "é.txt", "--truth", "truth.txt", cwd=tmp_path, env={"PYTHONIOENCODING": "ascii"}
    )
    assert "\\xe9" in done.stdout


def test_decisions_are_private_and_replace_no_store(
    call_monitor, write_corpus, invented_test, model_path, tmp_path
):
    replay = ["replay", write_corpus(invented_test, tmp_path / "feed"), "--model", model_path, "--decisions"]
    store = tmp_path / "monitor.db"
    store.write_bytes(b"SQLite format 3\0")
    assert "may be a store" in call_monitor(*replay, store, ok=False).stderr
    assert store.read_bytes() == b"SQLite format 3\0"
    assert "feed is invented" in call_monitor(*replay, tmp_path / "decisions.txt").stderr
    assert stat.S_IMODE((tmp_path / "decisions.txt").stat().st_mode) == 0o600


def test_ctrl_c_that_numba_has_wrapped_ends_the_command_quietly():
    program = """
from monitor.cli import main
def app(arguments, prog_name): raise SystemError from {}
main.app = app
main.main()
"""
    interrupted, faulty = (
        subprocess.run([sys.executable, "-c", program.format(cause)], capture_output=True, check=False)
        for cause in ("KeyboardInterrupt()", "ValueError()")
    )
    assert (interrupted.returncode, interrupted.stderr) == (130, b"")
    assert b"SystemError" in faulty.stderr
