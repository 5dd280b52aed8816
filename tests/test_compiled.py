import subprocess
import sys

HEAD = "from monitor.compiled import compiled\n"


def test_cached_code_follows_a_change_to_what_it_calls_in_another_file(tmp_path):
    (tmp_path / "caller.py").write_text(
        f"{HEAD}from callee import inner\n@compiled\ndef outer(): return inner()\nprint(outer())\n"
    )
    for answer in "1", "22":
        (tmp_path / "callee.py").write_text(f"{HEAD}@compiled\ndef inner(): return {answer}\n")
        assert (
            subprocess.check_output([sys.executable, "caller.py"], cwd=tmp_path, text=True).strip() == answer
        )
    assert list(tmp_path.rglob("caller.outer*.nbi"))
