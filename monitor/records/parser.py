"""Reads a record as plain, as a platform's, or by its fields' names."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import ConfigDict, Field, Json, TypeAdapter

from monitor.errors import MonitorError
from monitor.messages import DELETIONS, Writing
from monitor.platforms import bluesky, mastodon, x
from monitor.platforms.base import NO_ONE, Record
from monitor.records.authors import Authors
from monitor.records.checks import BLEMISHES, SURELY_SMALL, checked, own_action, plain_writing
from monitor.records.faults import BadRecord
from monitor.records.fields import Fields, Keys, Sources, first_filled
from monitor.records.recognition import NO_PLATFORM, Claim, Recogniser
from monitor.records.remarks import Remarks
from monitor.records.wire import decode

log = logging.getLogger(__name__)

_OWN_NAMES = frozenset(Writing.__dataclass_fields__)
_IDS = (str, int, float)
_validate_each = TypeAdapter(
    list[Annotated[Json[Writing] | Any, Field(union_mode="left_to_right")]],
    config=ConfigDict(hide_input_in_errors=True),
).validator.validate_python


class RecordParser:
    """Reads writings from a platform's records, or from any others by the usual names or by `fields`.

    `fields` maps any of `MAPPABLE` to a dotted path, or to "" to ignore that field. `html` stands in for
    `text` where the text is marked up. A platform is recognised by a record's shape, unless `platform` names
    one or the text is mapped. Remarks on how records were read go to `notes`, or else to the log.

    >>> RecordParser().parse(b'{"Author": 7, "body": "Hello"}') == Writing(user="7", text="Hello")
    True
    >>> parser = RecordParser({"user": "account.id", "html": "content"})
    >>> parser.parse(b'{"account": {"id": "a"}, "content": "<p>Tea &amp; toast</p>"}').text
    'Tea & toast'
    """

    def __init__(
        self,
        fields: Mapping[str, str] | None = None,
        platform: str | None = None,
        notes: list[str] | None = None,
    ) -> None:
        self._fields = Fields(fields or {})
        if platform is None and "text" in self._fields.paths:
            platform = NO_PLATFORM
        self._platforms = Recogniser(platform)
        self.authors = Authors(self.read_raw)
        self._remarks = (
            Remarks(log.info, log.warning) if notes is None else Remarks(notes.append, notes.append)
        )
        self._reads_bluesky = platform in (None, "bluesky")
        self._reads_mastodon = platform in (None, "mastodon")
        self._may_be_plain = not self._fields.paths and platform in (None, NO_PLATFORM)
        # A feed keeps to one shape, and only a plain record can be validated straight from its bytes.
        self._looks_plain = self._may_be_plain
        self.day_first: Callable[[], bool | None] = lambda: None
        """Is asked how to read a date such as 01/02/2024."""
        self.on_blemish: Callable[[str], None] = self._log_blemish
        """Is told the key in `BLEMISHES` of each value that a writing had to do without."""

    def read_raw(self, raw: bytes) -> list[Writing | BadRecord]:
        """As `read`, for a line or a Kafka value."""
        if self.passes_over(raw):
            return []
        try:
            return self.read(decode(raw))
        except BadRecord as error:
            return [error]

    def read(self, record: Record) -> list[Writing | BadRecord]:
        """Each writing in a record, or why it is none. An API's page has several, and a like has none."""
        if self._may_be_plain and _OWN_NAMES.issuperset(record) and (writing := plain_writing(record)):
            self._looks_plain = True
            return [writing]
        keys = tuple(record)
        sources = self._fields.sources(keys)
        usual = self._fields.values(record, sources)
        claim = self._claim(record, keys, usual)
        found = self._claimed(claim, usual) if claim else [self._unclaimed(usual)]
        if self._remarks.is_looking(keys) and (
            not claim or (claim.is_post and claim.platform.takes_usual_names)
        ):
            self._remark_on(record, sources, found, is_claimed=bool(claim))
        return found

    def writings(self, record: Record) -> list[Writing]:
        """As `read`, but a bad record is raised. A page's bad items are left out, and cost no other."""
        found = self.read(record)
        if len(found) != 1:
            return [own for own in found if isinstance(own, Writing)]
        if isinstance(only := found[0], BadRecord):
            raise only
        return [only]

    def parse(self, raw: bytes) -> Writing:
        return self.build(decode(raw))

    def build(self, record: Record) -> Writing:
        """The writing in a record that must hold exactly one."""
        if len(found := self.writings(record)) != 1:
            raise MonitorError(f"The record holds {len(found)} writings, and not one.")
        return found[0]

    def passes_over(self, raw: bytes) -> bool:
        """Whether the record is ignored, as far as that shows without decoding it."""
        if raw.startswith(b"{"):
            return self._reads_bluesky and bluesky.is_other_collection(raw)
        return self._reads_mastodon and mastodon.is_stream_framing(raw)

    def take_plain(self, raws: Sequence[bytes | None]) -> Sequence[Writing | bytes | None]:
        """Writings in place of the plain records, which have no other field. The rest are for `read_raw`."""
        if not self._looks_plain or max(map(len, filter(None, raws)), default=0) > SURELY_SMALL:
            return raws
        taken: list[Writing | bytes | None] = _validate_each(list(raws), strict=True, extra="forbid")
        self._looks_plain = Writing in map(type, taken)
        # Whether a deletion is meant as one takes a closer look, and so does a retweet.
        return [
            raw if type(own) is Writing and (own.action or own.text.startswith(x.RETWEET_MARK)) else own
            for raw, own in zip(raws, taken, strict=True)
        ]

    def label(self, record: Record) -> Any:
        """The record's label as it was written, or None."""
        if self._may_be_plain and _OWN_NAMES.issuperset(record):
            return None
        return first_filled(record, self.sources(tuple(record))["label"])

    def unfilled(self, record: Record, names: Iterable[str]) -> list[str]:
        """Those of the fields `names` for which this record has no value."""
        sources = self.sources(tuple(record))
        return [name for name in names if first_filled(record, sources[name], blank=True) is None]

    def sources(self, keys: Keys) -> Sources:
        return self._fields.sources(keys)

    def is_one_record(self, record: Record) -> bool:
        """Whether the object names a user or is a platform's, and so is no mere holder of records."""
        keys = tuple(record)
        usual = self._fields.values(record, self.sources(keys))
        return type(usual.get("user")) in _IDS or self._claim(record, keys, usual) is not None

    def times(self, record: Record) -> list[Any]:
        """The record's times under the usual or mapped names, as they were written."""
        return list(self._fields.values(record, self.sources(tuple(record)))["time"])

    def knows_header(self, header: Keys) -> bool:
        """Whether a table with these columns has users and texts."""
        sources = self.sources(header)
        return bool(sources["user"] and (sources["text"] or sources["title"])) or self._platforms.fits(header)

    def _claim(self, record: Record, keys: Keys, usual: Record) -> Claim | None:
        # No platform spells an edit or a deletion as `publish`, a collector or a feed of one's own does.
        if "action" in record and (
            _OWN_NAMES.issuperset(keys) or (record["action"] in DELETIONS and not usual.get("text"))
        ):
            return None
        return self._platforms.read(
            record, keys, type(usual.get("user")) in _IDS and type(usual.get("text")) is str
        )

    def _remark_on(
        self, record: Record, sources: Sources, found: list[Writing | BadRecord], is_claimed: bool
    ) -> None:
        if found and isinstance(writing := found[0], Writing):
            if not is_claimed:
                self._remarks.name_sources(sources)
            texts = not is_claimed and "text" not in self._fields.paths
            times = not writing.time and "time" not in self._fields.paths
            self._remarks.look_for(record, sources, texts, times)

    def _unclaimed(self, values: Record) -> Writing | BadRecord:
        if "action" in values and "action" not in self._fields.paths:
            values["action"] = own_action(values, self.on_blemish)
        return checked(values, self.day_first, self.on_blemish)

    def _claimed(self, claim: Claim, usual: Record) -> list[Writing | BadRecord]:
        self._remarks.once(f"Read records as {claim.platform.title}'s.")
        merged = (self._merged(values, usual, claim) for values in claim.found)
        found = [
            checked(values, self.day_first, self.on_blemish)
            for values in merged
            if self.authors.attribute(claim.platform, values)
        ]
        # An API's page has the newest first, and the service sorts nothing.
        return _in_time_order(found) if len(found) > 1 else found

    def _merged(self, values: Record, usual: Record, claim: Claim) -> Record:
        """A platform's values, with a mapping's above them and those under the usual names in their gaps."""
        values["time"] = [] if values.get("time") in (None, "") else [values["time"]]
        if claim.is_post and claim.platform.takes_usual_names:
            values["time"] += usual["time"]
            values["id"] = values.get("id") or usual.get("id")
            values.setdefault("title", usual.get("title"))
            # A store may hold evidence under the user that the usual names give, so that one is kept.
            # That goes by the columns and not their values, so that a person has one id in every row.
            user, has_words = values.get("user"), "text" in usual or "title" in usual
            if user != NO_ONE and type(usual.get("user")) in _IDS:
                values["user"] = usual["user"] if has_words else user or usual["user"]
        for name, path in self._fields.paths.items():
            if not path or usual.get(name) not in (None, []):
                values[name] = usual.get(name)
        return values

    def _log_blemish(self, blemish: str) -> None:
        self._remarks.once(f"Read a record where {BLEMISHES[blemish]}.", warning=True)


def _in_time_order(found: list[Writing | BadRecord]) -> list[Writing | BadRecord]:
    """Rejects and undated writings keep their places."""
    times = {at: own.time for at, own in enumerate(found) if isinstance(own, Writing) and own.time}
    moved = dict(zip(times, sorted(times, key=times.__getitem__), strict=True))
    return [found[moved.get(at, at)] for at in range(len(found))]
