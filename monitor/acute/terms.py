"""The terms that the judge weighs: the words around a cue, such as "die" or "pills", and their classes."""

import numpy as np

from monitor.acute.words import END, MIX, STOP, Hashes, slot
from monitor.compiled import compiled, inlined

# The numbers of word classes. Those from FIRST_CUE on are cues, and from FIRST_INJURY on cues of self-harm.
FILLER, FIRST_CUE, FIRST_INJURY = 1, 128, 192
# In words on each side of a cue. Near words are also in its sentence.
_NEAR, _FAR = 7, 30
_LONGEST_RUN = 3
_RECENT_BITS = 8
ROOM = 2 * (5 * _NEAR + 4 * _FAR) + 2 + (1 << _RECENT_BITS)


@compiled
def classify(hashes: Hashes, table: Hashes) -> tuple[Hashes, Hashes]:
    """The words less the fillers, and the class of each, or 0."""
    words, classes = np.empty_like(hashes), np.empty_like(hashes)
    count = 0
    for word in hashes:
        own = table[slot(table, word), 1]
        words[np.uint64(count)], classes[np.uint64(count)] = word, own
        count += own != FILLER
    return words[:count], classes[:count]


@inlined
def _term(kind: int, first: np.uint64, second: np.uint64) -> np.uint64:
    mixed = (first + np.uint64(kind << 40)) * MIX
    return ((mixed ^ mixed >> np.uint64(29)) + second) * MIX


@compiled
def terms_at(words: Hashes, classes: Hashes, cue: int, terms: Hashes) -> int:
    """Writes the hashes of a cue's terms to the start of `terms`, of size `ROOM`, and counts them."""
    alone, cue_class = np.uint64(0), classes[cue]
    terms[0], terms[1] = _term(0, words[cue], alone), _term(1, cue_class, alone)
    count = 2
    for step in (-1, 1):
        side = np.uint64(step + 2 << 32)
        # Two runs lead out from the cue: one of adjacent words, and one that skips words with no class.
        near, previous, run, class_run, classes_run = True, cue_class, cue_class + side, cue_class + side, 0
        for distance in range(1, _FAR + 1):
            place = cue + step * distance
            word, own = np.uint64(STOP) if words[place] == END else words[place], classes[place]
            general = own if own else word
            if near:
                terms[count] = _term(2, word, alone)
                terms[count + 1] = _term(3, general, cue_class + side)
                terms[count + 2] = _term(4, general, previous + side)
                count += 3
                if distance <= _LONGEST_RUN:
                    run = _term(5, run, general)
                    terms[count], count = run, count + 1
                if distance == 1:
                    terms[count], count = _term(6, word, words[cue] + side), count + 1
                if own:
                    terms[count], terms[count + 1] = _term(7, own, side), _term(8, own, cue_class)
                    count += 2
                if own and classes_run < _LONGEST_RUN:
                    class_run, classes_run = _term(9, class_run, own), classes_run + 1
                    terms[count], count = class_run, count + 1
                near = word != STOP and distance < _NEAR
            elif word != STOP:
                terms[count], count = _term(10, word, alone), count + 1
                if own:
                    terms[count], terms[count + 1] = _term(11, own, alone), _term(12, own, cue_class)
                    count += 2
            terms[count] = _term(13, general, previous) if step < 0 else _term(13, previous, general)
            count, previous = count + 1, general
            if words[place] == END:
                break
    return _drop_repeats(terms, count)


@inlined
def _drop_repeats(terms: Hashes, count: int) -> int:
    """Drops most of them, or a refrain would count each time that it is sung."""
    recent, kept = terms[-(1 << _RECENT_BITS) :], 0
    recent[:] = 0
    for index in range(count):
        term = terms[index]
        place = term >> np.uint64(64 - _RECENT_BITS)
        terms[kept] = term
        kept += int(recent[place] != term)
        recent[place] = term
    return kept


@compiled
def term_value(terms: int) -> float:
    """What each of so many terms counts for, so that length alone moves no score."""
    return float(np.sqrt(100 / (terms + 20)))
