import subprocess
import sys

HEAD = "from monitor.compiled import compiled\n"
CALLER = f"""{HEAD}from callee import BASE, inner
@compiled
def outer(): return BASE + inner()
print(outer(), len(outer.stats.cache_hits))
"""


def test_cached_code_follows_what_it_takes_from_another_file(tmp_path):
    def run(base, answer):
        (tmp_path / "callee.py").write_text(f"{HEAD}BASE = {base}\n@compiled\ndef inner(): return {answer}\n")
        return subprocess.check_output([sys.executable, "-B", "caller.py"], cwd=tmp_path, text=True).strip()

    (tmp_path / "caller.py").write_text(CALLER)
    assert [run(10, 1), run(10, 1), run(10, 2), run(20, 2)] == ["11 0", "11 1", "12 0", "22 0"]
