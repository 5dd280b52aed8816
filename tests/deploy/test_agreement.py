"""The deployment's files and pages agree with the code, and with each other."""

import re

import httpx
import pytest
from typer.main import get_command

from monitor.cli.service import commands
from monitor.collectors.metrics import CollectorMetrics
from monitor.service.endpoints import endpoints
from monitor.service.health import Status
from monitor.service.metrics import Metrics
from monitor.service.settings import KAFKA_HTTP_PORT, PREFIX, Settings
from monitor.service.store import schema
from monitor.service.supervisor import STOP_SECONDS
from monitor.service.worker import REJECT_REASONS
from tests.deploy.files import ALARMS, DASHBOARD, DEPLOY, PROMETHEUS, QUERIES, RECORDED, ROOT, SERVICES, load
from tests.rig.kafka_broker import KAFKA_VERSION
from tests.rig.servers import free_ports

MONITORING, OPERATIONS, RESPONSIBLE_USE, METRICS_PAGE, STORE_PAGE = (
    (ROOT / "docs" / f"{name}.md").read_text()
    for name in ("monitoring", "operations", "responsible-use", "reference/metrics", "reference/store")
)
DOCKERFILE, COMPOSE, KUBERNETES, DEMO = (
    (DEPLOY / name).read_text() for name in ("Dockerfile", "compose.yaml", "kubernetes.yaml", "demo.env")
)
POD = load(DEPLOY / "kubernetes.yaml")["spec"]["template"]["spec"]
(CONTAINER,) = POD["containers"]
(SCRAPE,) = load(PROMETHEUS / "prometheus.yml")["scrape_configs"]
METRICS, COLLECTORS_METRICS = (
    {
        family.name + ("_total" if family.type == "counter" else ""): family.type
        for family in metrics.registry.collect()
        if family.name.startswith("monitor_")
    }
    for metrics in (Metrics([]), CollectorMetrics())
)


def test_the_reference_lists_every_metric_with_its_type():
    listed = re.findall(r"^\| `(monitor_\w+)` \| (\w+) \|", METRICS_PAGE, re.MULTILINE)
    assert dict(listed) == METRICS | COLLECTORS_METRICS


def test_every_alarm_has_its_runbook_entry():
    assert re.findall(r"^### (Monitor\w+)$", MONITORING, re.MULTILINE) == list(ALARMS)
    for name, rule in ALARMS.items():
        assert rule["annotations"]["runbook"] == f"docs/monitoring.md#{name.lower()}"
        assert f"### {name}\n\n{rule['labels']['severity'].capitalize()}. " in MONITORING


def test_rules_and_panels_name_only_real_series():
    text = " ".join([*(rule["expr"] for rule in (ALARMS | RECORDED).values()), *QUERIES.values()])
    buckets = {f"{name}_bucket" for name, kind in METRICS.items() if kind == "histogram"}
    assert set(re.findall(r"[\w:]*monitor_[\w:]+", text)) <= {
        *METRICS,
        *COLLECTORS_METRICS,
        *buckets,
        *RECORDED,
    }
    (excused,) = re.findall(r'reason!~"(.+?)"', text)
    assert set(excused.split("|")) < set(REJECT_REASONS)


def test_the_dashboard_shows_learning():
    assert "monitor_verdicts_total" in QUERIES["Verdicts a day: {{verdict}}"]
    assert "monitor_learning_rounds_total" in QUERIES["Rounds of learning a day: {{outcome}}"]
    assert "monitor_model_changed_timestamp_seconds" in QUERIES["Age of the version in use: age"]


def test_the_dashboard_leads_with_the_alert_rate():
    first = min(DASHBOARD["panels"], key=lambda panel: (panel["gridPos"]["y"], panel["gridPos"]["x"]))
    assert "rate(monitor_alerts_total" in first["targets"][0]["expr"]


def test_the_reference_accounts_for_every_table():
    assert set(re.findall(r"`(monitor_\w+)`", STORE_PAGE)) == set(schema.metadata.tables)


def test_every_variable_is_a_setting():
    text = "\n".join([DOCKERFILE, COMPOSE, KUBERNETES, DEMO, OPERATIONS, MONITORING, RESPONSIBLE_USE])
    named = {name.lower() for name in re.findall(rf"\b{PREFIX}([A-Z_]+)", text)}
    assert {"model", "store"} <= named <= set(Settings.model_fields)


def test_the_service_accepts_the_compose_file_s_settings():
    variables = SERVICES["monitor"]["environment"].items()
    given = {name[len(PREFIX) :].lower(): value for name, value in variables if PREFIX in name and value}
    assert (
        f"STACK://{Settings(**given).kafka}" in SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    )


def test_the_invented_feed_s_command_parses():
    name, *arguments = SERVICES["invented-feed"]["command"]
    corpus = arguments[0]
    context = get_command(commands).commands[name].make_context(name, [str(ROOT), *arguments[1:]])
    assert context.params["kafka"] == SERVICES["monitor"]["environment"]["MONITOR_KAFKA"]
    (kept,) = re.findall(r"monitor demo --keep (\S+)", DOCKERFILE)
    assert corpus == f"{kept}/feed"
    assert f"MONITOR_MODEL={kept}/demo.model" in DEMO


def test_probes_and_scrapes_ask_for_real_endpoints():
    probes = {name: probe["httpGet"] for name, probe in CONTAINER.items() if name.endswith("Probe")}
    # Readiness fails during an outage, which must not restart the pod.
    assert probes["livenessProbe"]["path"] == probes["startupProbe"]["path"] == "/healthz"
    (exposed,) = CONTAINER["ports"]
    assert {probe["port"] for probe in probes.values()} == {exposed["name"]}
    check = SERVICES["monitor"]["healthcheck"]["test"][-1]
    ((checked_port, checked_path),) = re.findall(r"http://127.0.0.1:(\d+)(/\w+)", check)
    assert int(checked_port) == exposed["containerPort"] == KAFKA_HTTP_PORT
    assert SCRAPE["static_configs"] == [{"targets": [f"monitor:{KAFKA_HTTP_PORT}"]}]

    (port,) = free_ports(1)
    with endpoints("127.0.0.1", port, lambda: Status([], True, [])):
        for path in {checked_path, SCRAPE["metrics_path"], *(probe["path"] for probe in probes.values())}:
            assert httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False).status_code == 200, path


def test_a_stopping_service_gets_the_time_that_it_may_take():
    assert POD["terminationGracePeriodSeconds"] > STOP_SECONDS
    assert int(SERVICES["monitor"]["stop_grace_period"].removesuffix("s")) > STOP_SECONDS


@pytest.mark.parametrize("name", SERVICES)
def test_a_compose_service_is_closed_to_the_network_and_its_mounts_exist(name):
    service = SERVICES[name]
    assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
    for variable, value in service.get("environment", {}).items():
        assert "PASSWORD" not in variable or re.fullmatch(r"\$\{\w+:\?.+\}", value)
    for mount in service.get("volumes", []):
        if mount.startswith("./"):
            assert (DEPLOY / mount.split(":")[0]).is_dir()
            assert mount.endswith(":ro")


def test_grafana_is_pointed_at_what_compose_mounts():
    grafana, provisioning = SERVICES["grafana"], DEPLOY / "grafana/provisioning"
    (provider,) = load(provisioning / "dashboards/erisk-monitor.yml")["providers"]
    folder = provider["options"]["path"]
    assert f"./grafana/dashboards:{folder}:ro" in grafana["volumes"]
    assert (
        grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"] == f"{folder}/erisk-monitor.json"
    )
    (source,) = load(provisioning / "datasources/prometheus.yml")["datasources"]
    assert (
        source["jsonData"]["timeInterval"] == load(PROMETHEUS / "prometheus.yml")["global"]["scrape_interval"]
    )


def test_images_are_pinned_and_the_broker_is_the_one_that_is_tested():
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    for image in [*images, CONTAINER["image"], *re.findall(r"^FROM (\S+)", DOCKERFILE, re.MULTILINE)]:
        assert re.search(r":v?\d+\.\d+", image), image
    assert f"apache/kafka:{KAFKA_VERSION}" in images


def test_the_image_is_not_root_and_can_write_numba_s_cache():
    (user,) = re.findall(r"^USER (\d+)$", DOCKERFILE, re.MULTILINE)
    assert int(user) == POD["securityContext"]["runAsUser"] != 0
    (cache,) = re.findall(r"NUMBA_CACHE_DIR=(\S+)", DOCKERFILE)
    assert cache in SERVICES["monitor"]["volumes"]
    assert cache in [mount["mountPath"] for mount in CONTAINER["volumeMounts"]]
