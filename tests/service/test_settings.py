import pytest

from monitor.errors import MonitorError
from monitor.policies.costs import Costs
from monitor.service.settings import Settings
from monitor.service.settings_loader import load_settings


@pytest.fixture
def config(tmp_path):
    return tmp_path / "monitor.toml"


def test_an_option_beats_a_variable_which_beats_the_file(config, monkeypatch):
    config.write_text('policy = "erde@5"\nbase_rate = 0.1\nmiss-cost = 3\nkafka = ["a:1", "b:2"]\n')
    monkeypatch.setenv("MONITOR_CONFIG", str(config))
    monkeypatch.setenv("MONITOR_BASE_RATE", "0.01")
    monkeypatch.setenv("MONITOR_POLICY", "erde@50")
    monkeypatch.setenv("MONITOR_MISS_COST", "")
    settings = load_settings({"policy": "f-latency", "base_rate": None})
    assert (settings.policy, settings.kafka) == ("f-latency", "a:1,b:2")
    assert settings.costs == Costs(base_rate=0.01, miss_cost=3)


def test_sasl_extensions_keep_their_case():
    login = {"sasl_mechanism": "oauthbearer", "sasl_username": "me", "sasl_password": "secret"}
    oauth = {"sasl_token_url": "https://login.example", "sasl_extensions": "logicalCluster=lkc-1, b=c"}
    settings = load_settings({"security_protocol": "sasl_ssl"} | login | oauth)
    assert settings.sasl_extensions == {"logicalCluster": "lkc-1", "b": "c"}


def test_choosing_one_source_overrides_the_other(monkeypatch):
    monkeypatch.setenv("MONITOR_KAFKA", "broker:9092")
    settings = load_settings({"input": "-"})
    assert (settings.kafka, settings.input) == (None, "-")


def test_the_field_mapping_is_a_table_or_pairs(config, monkeypatch):
    config.write_bytes(b'\xef\xbb\xbf[fields]\r\nuser = "account.id"\r\nhtml = "content"\r\n')
    from_file = load_settings({}, config).fields
    monkeypatch.setenv("MONITOR_FIELDS", "user=account.id, html=content")
    assert from_file == load_settings({}).fields == {"user": "account.id", "html": "content"}


@pytest.mark.parametrize(
    ("toml", "complaint"),
    [
        ("base_rate = 5", r"monitor\.toml, base_rate: it should be less than 1"),
        ("retention_days = nan", "retention_days: it should be"),
        ('polcy = "hunter2"', "polcy: there is no such setting. The nearest is policy"),
        ("sasl_password = hunter2", "not TOML.*line 1"),
        ('kafka = "me:hunter2@broker:9092"', "kafka: write each broker as HOST:PORT"),
        ('kafka = "broker:99999"', "kafka: write each broker as HOST:PORT"),
        ('sasl_password = "hunter2"', "need security_protocol SASL"),
        ('security_protocol = "sasl_ssl"\nsasl_password = "hunter2"', "SASL needs"),
        (f"ssl_cafile = '{__file__}'", "need security_protocol SSL"),
        ('alerts_topic = "writings"', "one topic"),
        ('fields = "user"', "FIELD=PATH"),
        ('compression = "brotli"', "compression: it should be 'none', 'gzip'"),
        ('sasl_token_url = "http://login.example/hunter2"', "sasl_token_url: write it with https://"),
        ('sasl_token_url = "https://me:hunter2@login.example"', "with no login"),
        ('sasl_scope = "kafka"', "need sasl_mechanism OAUTHBEARER"),
        ('sasl_extensions = "hunter2"', "NAME=VALUE"),
        ('sasl_mechanism = "aws_msk_iam"\nsecurity_protocol = "sasl_plaintext"', "needs security_protocol"),
        (
            'security_protocol = "sasl_ssl"\nsasl_mechanism = "oauthbearer"\n'
            'sasl_username = "me"\nsasl_password = "hunter2"',
            "needs sasl_token_url",
        ),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_its_value(config, toml, complaint):
    config.write_text(toml)
    with pytest.raises(MonitorError, match=complaint) as refusal:
        load_settings({}, config)
    assert "hunter2" not in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("MONITOR_WORKERS", "many", "it should be"),
        ("MONITOR_STOER", "x.db", "Rename it MONITOR_STORE"),
        ("monitor_store", "x.db", "Rename it MONITOR_STORE"),
        ("MONITOR_HTP_PORT", "80", "Rename it MONITOR_HTTP_PORT"),
        ("MONITOR_STORE", "", "it is empty"),
        ("MONITOR_STORE", " ", "it is empty"),
        ("MONITOR_CONFIG", "", "it is empty"),
        ("MONITOR_ALERTS_TOPIC", "", "it is empty"),
    ],
)
def test_a_bad_empty_or_misspelled_variable_is_refused(monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)
    with pytest.raises(MonitorError, match=f"^{name}: .*{complaint}"):
        load_settings({})


@pytest.mark.parametrize("service", ["MONITOR", "MONITOR_KAFKA", "MONITOR_WORKERS"])
def test_the_variables_of_a_kubernetes_service_are_no_typos(monkeypatch, service):
    for name in "SERVICE_HOST", "SERVICE_PORT", "SERVICE_PORT_HTTP", "PORT_80_TCP", "PORT_80_TCP_ADDR":
        monkeypatch.setenv(f"{service}_{name}", "80")
    monkeypatch.setenv(f"{service}_PORT", "tcp://127.0.0.1:80")
    assert load_settings({}) == Settings()


def test_a_field_mapping_replaces_the_one_below_it(config):
    config.write_text('[fields]\nuser = "account.id"\n')
    assert load_settings({"fields": {"text": "body"}}, config).fields == {"text": "body"}


def test_only_loading_reads_the_variables(monkeypatch):
    monkeypatch.setenv("MONITOR_KAFKA", "broker:9092")
    assert (Settings().kafka, load_settings({}).kafka) == (None, "broker:9092")
