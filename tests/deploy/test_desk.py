"""The desk's place in the deployment's files agrees with the code, and with the service's place."""

import re

import yaml

from monitor.collectors.listening import FINISHING_SECONDS
from monitor.service.settings import PREFIX, Settings
from monitor.service.store.store import open_store
from tests.deploy.files import DEPLOY, SERVICES, load
from tests.desk.harness import desk_app, stranger

DEPLOYMENT, SERVICE = yaml.safe_load_all((DEPLOY / "kubernetes-desk.yaml").read_text())
POD, WORKER_POD = (own["spec"]["template"] for own in (DEPLOYMENT, load(DEPLOY / "kubernetes.yaml")))
(CONTAINER,), (WORKER,) = POD["spec"]["containers"], WORKER_POD["spec"]["containers"]
COMPOSED = SERVICES["desk"]


def settings_of(variables):
    return Settings(
        **{name.removeprefix(PREFIX).lower(): value for name, value in variables if PREFIX in name and value}
    )


def test_the_desk_listens_where_it_is_looked_for(call_monitor):
    composed = settings_of(COMPOSED["environment"].items())
    in_pod = settings_of((own["name"], own["value"]) for own in CONTAINER["env"])
    ((port,), (served,)) = CONTAINER["ports"], SERVICE["spec"]["ports"]
    assert composed.desk_host == in_pod.desk_host == "0.0.0.0"
    assert COMPOSED["ports"] == [f"127.0.0.1:8080:{composed.desk_port}"]
    assert (port["containerPort"], port["name"]) == (in_pod.desk_port, served["targetPort"])
    assert SERVICE["spec"]["selector"] == POD["metadata"]["labels"] != WORKER_POD["metadata"]["labels"]
    assert "type" not in SERVICE["spec"]
    assert COMPOSED["command"] == CONTAINER["args"]
    assert "review desk" in call_monitor(*CONTAINER["args"], "--help").stdout


def test_the_desk_has_the_service_s_store_and_feed_and_no_more_rights():
    for name in ("MONITOR_STORE", "MONITOR_KAFKA", "PGPASSWORD"):
        assert COMPOSED["environment"][name] == SERVICES["monitor"]["environment"][name]
    for name in ("image", "envFrom", "securityContext", "volumeMounts"):
        assert CONTAINER[name] == WORKER[name]
    for name in ("securityContext", "automountServiceAccountToken", "enableServiceLinks"):
        assert POD["spec"][name] == WORKER_POD["spec"][name]


def test_probes_need_no_login_and_a_stop_has_time(sqlite_url):
    paths = [probe["httpGet"]["path"] for name, probe in CONTAINER.items() if name.endswith("Probe")]
    (checked,) = re.findall(r"8080(/[^']*)", COMPOSED["healthcheck"]["test"][-1])
    with open_store(sqlite_url, create=True) as store:
        assert {stranger(desk_app(store)).get(path).status_code for path in [checked, *paths]} == {200}
    assert POD["spec"]["terminationGracePeriodSeconds"] > FINISHING_SECONDS
    assert int(COMPOSED["stop_grace_period"].removesuffix("s")) > FINISHING_SECONDS
