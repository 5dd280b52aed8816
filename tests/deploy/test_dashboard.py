"""The dashboard's queries, on a real Prometheus that scrapes two workers on a real broker and PostgreSQL."""

import math
import subprocess
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from monitor.messages import Verdict
from tests.deploy.files import ALARMS, PROMETHEUS, QUERIES, RECORDED, load, program
from tests.rig.servers import Server, free_ports
from tests.rig.service_process import ServiceProcess, wait_until
from tests.service.harness import Feed

pytestmark = pytest.mark.servers


class Prometheus(Server):
    """The shipped configuration, but for the target's address and a quicker pace."""

    def __init__(self, folder, target):
        super().__init__(folder)
        self.program = program("prometheus")
        self.address = f"127.0.0.1:{free_ports(1)[0]}"
        self.config = load(PROMETHEUS / "prometheus.yml")
        self.config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
        self.config["rule_files"] = [str(PROMETHEUS / name) for name in self.config["rule_files"]]
        self.config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]

    def launch(self, log):
        (self.folder / "prometheus.yml").write_text(yaml.safe_dump(self.config))
        command = [self.program, "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        return subprocess.Popen(
            [*command, f"--web.listen-address={self.address}"], cwd=self.folder, stderr=log
        )

    def get(self, path, **parameters):
        return httpx.get(f"http://{self.address}{path}", params=parameters, trust_env=False, timeout=30)

    def answers(self):
        try:
            return self.get("/-/ready").is_success
        except httpx.TransportError:
            return False

    def values(self, query):
        """What a panel would draw now. Grafana draws nothing for NaN."""
        query = query.replace("$job", "erisk-monitor").replace("$__rate_interval", "10m")
        answer = self.get("/api/v1/query", query=query)
        assert answer.is_success, answer.text
        values = [float(series["value"][1]) for series in answer.json()["data"]["result"]]
        return [value for value in values if math.isfinite(value)]


@pytest.fixture(scope="module")
def alerts(trained, invented_test):
    return trained.engine(None).step({}, invented_test.writings).alerts


@pytest.fixture(scope="module")
def prometheus(broker, postgres, tmp_path_factory, model_path, invented_test, alerts):
    """Once it has seen the whole feed go through, with a repeat, a bad record and a verdict."""
    folder = tmp_path_factory.mktemp("stack")
    with ExitStack() as stack:
        feed = stack.enter_context(closing(Feed(broker, "dashboard")))
        # As in the Compose file, the password is not in the URL.
        url = urlsplit(postgres.new_database())
        stack.enter_context(pytest.MonkeyPatch.context()).setenv("PGPASSWORD", url.password)
        store = url.geturl().replace(f":{url.password}", "")
        settings = {"model": model_path, "store": store, "workers": 2, "learn_interval": 0, **feed.settings}
        service = stack.enter_context(ServiceProcess(folder / "service.log", **settings))
        stack.callback(service.terminate)
        wait_until(lambda: service.address, what="the service's port")
        prometheus = stack.enter_context(Prometheus(folder / "prometheus", service.address))
        service.wait_until_ready()

        # A rate needs a sample from before the feed.
        wait_until(lambda: prometheus.values("monitor_writings_total") == [0, 0], what="the first scrape")
        writings = invented_test.writings
        feed.send([*writings, writings[-1], b"not JSON"])
        users = len(invented_test.labels)
        for query, value in (
            ("sum(monitor_writings_total + monitor_duplicates_total)", len(writings) + 1),
            ("sum(monitor_rejects_total)", 1),
            ("sum(monitor_alerts_relayed_total)", len(alerts)),
            ("max(monitor_active_users)", users),
            ("max(monitor_outbox_backlog_alerts)", 0),
        ):
            wait_until(lambda query=query, value=value: prometheus.values(query) == [value], what=query)
        with closing(feed.producer()) as producer:
            verdict = Verdict(user=writings[0].user, verdict="risk")
            producer.send(feed.verdicts_topic, verdict.model_dump_json().encode()).get(30)
        for query in "sum(monitor_verdicts_total) == 1", "sum(monitor_learning_rounds_total) > 0":
            wait_until(lambda query=query: prometheus.values(query), what=query)
        settled = time.time()
        evaluated = "timestamp(job:monitor_risk_drift:distance6h)"
        wait_until(lambda: prometheus.values(f"{evaluated} > {settled}"), what="the rules' next round")
        yield prometheus


def test_every_query_returns_data(prometheus):
    # A fallback would return data whatever came before it. No alarm fires here, so those keep theirs.
    strict = {name: query if "ALERTS" in query else query.split(" or ")[0] for name, query in QUERIES.items()}
    assert [name for name, query in strict.items() if not prometheus.values(query)] == []


def test_the_panels_count_workers_and_users_once(prometheus, invented_test):
    assert prometheus.values(QUERIES["Workers: Workers"]) == [2]
    assert prometheus.values(QUERIES["Active users: Active users"]) == [len(invented_test.labels)]
    assert prometheus.values(QUERIES["Alert rate: now"])[0] > 0


@pytest.mark.parametrize(
    ("panel", "seen"),
    [("Verdicts a day: {{verdict}}", "risk"), ("Rounds of learning a day: {{outcome}}", "version")],
)
def test_the_learning_panels_show_what_happened_and_no_more(prometheus, panel, seen):
    query = QUERIES[panel].replace("$job", "erisk-monitor")
    above_zero = prometheus.get("/api/v1/query", query=f"{query} > 0").json()["data"]["result"]
    assert [list(series["metric"].values()) for series in above_zero] == [[seen]]


def test_the_version_panel_shows_an_age(prometheus):
    (age,) = prometheus.values(QUERIES["Age of the version in use: age"])
    assert 0 < age < 600


def test_the_job_variable_finds_the_service(prometheus):
    answer = prometheus.get("/api/v1/label/job/values", **{"match[]": "monitor_model_info"})
    assert answer.json()["data"] == ["erisk-monitor"]


def test_every_recording_rule_has_data_but_the_one_that_needs_a_day(prometheus):
    assert [name for name in RECORDED if not prometheus.values(name)] == ["job:monitor_history:present1d"]


def test_a_sound_service_raises_no_alarm(prometheus):
    groups = prometheus.get("/api/v1/rules", type="alert").json()["data"]["groups"]
    health = {rule["name"]: rule["health"] for group in groups for rule in group["rules"]}
    assert health == dict.fromkeys(ALARMS, "ok")
    assert prometheus.values(QUERIES["Alarms firing: Alarms firing"]) == [0]
    # Nor is one on its way, once the gauges have caught up.
    wait_until(lambda: not prometheus.values("ALERTS"), what="no alarm to be pending")
