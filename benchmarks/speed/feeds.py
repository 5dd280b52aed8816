"""The feeds that are timed. All take their texts from one corpus."""

import random
from datetime import UTC, datetime
from itertools import count, cycle

import orjson

from monitor.messages import Writing
from monitor.platforms.bluesky import POSTS

EVENTS_A_POST = 9
"""In the sample of events that Jetstream's authors publish, about one in nine is a post."""
_CID = "bafyrei" + "a" * 52


def own_mix(writings):
    """The corpus over and over, as new users each time."""
    for turn in count():
        for writing in writings:
            yield writing.model_copy(update={"user": f"{turn}-{writing.user}"})


def spread(writings, users):
    """The corpus's texts, dealt at random among so many users."""
    chance = random.Random(0)
    for number, writing in enumerate(cycle(writings)):
        yield Writing(user=f"user-{chance.randrange(users)}", text=writing.text, id=f"w{number}")


def jetstream(writings, users):
    """Keys and values of Jetstream's events among so many users. Likes come between the posts."""
    chance, texts = random.Random(0), cycle(own.text for own in writings)
    for number in count():
        did, moment = f"did:plc:{chance.randrange(users):024}", 1_750_000_000 + number / 1000
        record = {"$type": POSTS, "createdAt": datetime.fromtimestamp(moment, UTC)}
        if number % EVENTS_A_POST:
            liked = f"at://did:plc:{chance.randrange(users):024}/{POSTS}/{chance.getrandbits(52):013x}"
            record |= {"$type": "app.bsky.feed.like", "subject": {"cid": _CID, "uri": liked}}
        else:
            record |= {"langs": ["en"], "text": next(texts)}
        commit = {"rev": f"{number:013x}", "operation": "create", "collection": record["$type"]}
        commit |= {"rkey": f"{number:013x}", "record": record, "cid": _CID}
        event = {"did": did, "time_us": round(moment * 1e6), "kind": "commit", "commit": commit}
        yield did, orjson.dumps(event)
