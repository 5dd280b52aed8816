"""What a user would write instead, each run as a process of its own.

Those that read Kafka print their writings and CPU seconds, counted from their first record, so that
start-up is left out as it is for our service.
"""

import pickle
import secrets
import sys
import tempfile
import time
from pathlib import Path

import orjson

ALERT_AT = 8.0
IDLE_SECONDS = 3
COMMIT_SECONDS = 0.1
"""As the service's. Both let an alert out when they commit, so this sets the delay to an alert."""


def untrained_pipeline():
    from river import feature_extraction, linear_model

    return feature_extraction.BagOfWords() | linear_model.LogisticRegression()


def river_pipeline(writings, labels):
    pipeline = untrained_pipeline()
    for writing in writings:
        pipeline.learn_one(writing.text, labels.get(writing.user, False))
    return pipeline


class Meter:
    count = started = 0

    def add(self, records):
        self.started = self.started or time.process_time()
        self.count += records

    def report(self):
        print(self.count, time.process_time() - self.started)


def quix(pipeline_file, broker, topic, group, feed="backlog"):
    """The feed is a `backlog` of writings, one of Jetstream's `events`, or a `steady` one."""
    from quixstreams import Application

    pipeline, meter = pickle.loads(Path(pipeline_file).read_bytes()), Meter()

    def assess(writing, state):
        meter.add(1)
        user = state.get("user", {"k": 0, "evidence": 0.0, "alerted": False})
        user["k"] += 1
        user["evidence"] += pipeline.predict_proba_one(writing["text"])[True] - 0.5
        alert = user["evidence"] > ALERT_AT and not user["alerted"]
        user["alerted"] |= alert
        state.set("user", user)
        return {"user": writing["user"], **user} if alert else None

    with tempfile.TemporaryDirectory() as folder:
        app = Application(
            broker,
            consumer_group=group,
            auto_offset_reset="earliest",
            processing_guarantee="exactly-once",
            state_dir=folder,
            loglevel="ERROR",
            **({"commit_interval": COMMIT_SECONDS} if feed == "steady" else {}),
        )
        writings = app.dataframe(app.topic(topic))
        if feed == "events":
            writings = writings.filter(lambda event: event["commit"]["collection"] == "app.bsky.feed.post")
            writings = writings.apply(lambda event: {"user": event["did"], **event["commit"]["record"]})
        writings.apply(assess, stateful=True).filter(bool).to_topic(app.topic(secrets.token_hex(4)))
        app.run(timeout=IDLE_SECONDS, collect=False)
        meter.report()


def bare_consumer(broker, topic, size):
    from kafka import KafkaConsumer

    from monitor.messages import WRITING

    meter, validate = Meter(), WRITING.validator.validate_json
    options = {"auto_offset_reset": "earliest", "isolation_level": "read_committed", "max_poll_records": 5000}
    with KafkaConsumer(topic, bootstrap_servers=broker, **options) as consumer:
        while meter.count < int(size):
            for records in consumer.poll(500).values():
                meter.add(len(records))
                for record in records:
                    validate(record.value)
        meter.report()


def plain_replay(pipeline_file, corpus_file):
    pipeline, evidence = pickle.loads(Path(pipeline_file).read_bytes()), {}
    with Path(corpus_file).open("rb") as lines:
        for writing in map(orjson.loads, lines):
            user = writing["user"]
            evidence[user] = evidence.get(user, 0.0) + pipeline.predict_proba_one(writing["text"])[True] - 0.5


if __name__ == "__main__":
    {rival.__name__: rival for rival in (quix, bare_consumer, plain_replay)}[sys.argv[1]](*sys.argv[2:])
