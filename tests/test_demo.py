import re

from monitor.service.store.inspection import stored_alerts


def test_the_demo_serves_replays_and_says_that_it_is_invented(run_monitor, tmp_path):
    kept = tmp_path / "demo"
    printed = run_monitor("demo", "--keep", kept).stdout
    assert "invented" in printed.splitlines()[0]
    assert "invented" in (kept / "report.html").read_text()

    rows = dict(re.findall(r"^(budget@0.05|erde@5|erde@50|f-latency) +(\d.*)$", printed, re.MULTILINE))
    assert len(set(rows.values())) == 4

    decisions = tmp_path / "decisions.txt"
    run_monitor("replay", kept / "feed", "--model", kept / "demo.model", "--decisions", decisions)
    replayed = {user: int(k) for user, alerted, k in map(str.split, decisions.open()) if alerted == "1"}
    served = stored_alerts(kept / "monitor.db")
    assert {alert.user: alert.k for alert in served if alert.reason == "threshold"} == replayed
    assert f"alerted {len(replayed)} of them" in printed


def test_the_demo_leaves_a_used_folder_alone(run_monitor, tmp_path):
    (tmp_path / "monitor.db").write_text("mine")
    assert "not an empty folder" in run_monitor("demo", "--keep", tmp_path, ok=False).stderr
