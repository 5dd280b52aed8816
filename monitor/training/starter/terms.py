"""Chooses the starter's terms, and keeps out those that only tell where or when a post was written."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

import numpy as np
from scipy.sparse import csr_array

from monitor.arrays import Flags, Ints
from monitor.features.batches import blocks
from monitor.features.terms import extract_terms
from monitor.features.vocabulary import Vocabulary
from monitor.messages import Writing
from monitor.models.starter import scorer
from monitor.models.starter.phrases import CONCERNS
from monitor.training.encoding import index_terms, shared_terms
from monitor.training.starter.posts import Post

FEWEST_POSTS = 20
# Rarer pairs add little, and a smaller table is quicker to search.
_MOST_TERMS = 41_000
# A term is a control community's topic if that community has this share of the posts that use it.
_TOPIC_SHARE = 0.4
_WORDS = re.compile(r"[a-z']+(?: [a-z']+)?")
_HOUSE_WORDS = (
    "reddit redditor redditors subreddit sub r post posts posting posted edit throwaway tl dr tldr dae tw "
    "badge sw sd suicidewatch stopdrinking leaves"
)
# Without apostrophes, which many writers leave out.
_ROLES = {
    scorer.SELF: "i,im,ive,id,me,myself",
    scorer.OTHER: "you,your,youre,youve,yourself,u,he,hes,him,his,himself,she,shes,her,herself,"
    "they,theyre,their,someone,who,friend,brother,sister,mom,mum,mother,dad,father,son,daughter,wife,"
    "husband,cousin,uncle",
    scorer.DENIAL: "not,never,no,dont,didnt,doesnt,wasnt,isnt,arent,havent,wouldnt",
    scorer.PAST: "years ago,used to",
    scorer.STOP: ".,..,!,!!,?,??,but",
    scorer.LAUGHTER: "lol,lmao,lmfao,haha,hahaha,jk,😂,🤣",
}
_ROLE_OF = {term: role for role, terms in _ROLES.items() for term in terms.split(",")}


def as_writings(texts: Sequence[str]) -> list[Writing]:
    return [Writing(user="-", text=text) for text in texts]


def bare(spelling: str) -> str:
    return spelling.replace("'", "")


def choose_terms(posts: Sequence[Post]) -> tuple[Vocabulary, Flags, Ints]:
    """The vocabulary, each term's role for the scorer, and how many posts use each term."""
    posts = list({post.text: post for post in posts}.values())
    vocabulary, uses = _uses(as_writings([post.text for post in posts]))
    counts = uses.sum(axis=0)

    def counts_by(groups: Sequence[str]) -> csr_array:
        """A row for each group, where posts whose group is "" belong to none."""
        names, rows = np.unique(groups, return_inverse=True)
        members = csr_array((np.ones(len(rows), np.int32), (rows, np.arange(len(rows)))))
        return (members @ uses)[(names != "").nonzero()[0]]

    # The sources that name communities differ in year, so a term that one of them lacks may only date a post.
    in_every_year = counts_by([post.community and post.source for post in posts]).toarray().all(axis=0)
    by_control = counts_by([post.community * (post.kind not in CONCERNS) for post in posts])
    topical = by_control.max(axis=0).toarray() > _TOPIC_SHARE * counts
    house_words = set(_HOUSE_WORDS.split())
    plain = [
        bool(_WORDS.fullmatch(own)) and house_words.isdisjoint(own.split()) for own in vocabulary.spellings
    ]

    roles = np.array([_role(spelling) for spelling in vocabulary.spellings], np.uint8)
    roles[~(in_every_year & ~topical & plain) & ~np.isin(roles, (scorer.STOP, scorer.LAUGHTER))] = (
        scorer.UNREAD
    )
    # Single words and emoji that the scorer may not read are kept for verdicts to give weight to.
    single = np.array([" " not in spelling for spelling in vocabulary.spellings])
    useful = (roles != scorer.UNREAD) | (single & vocabulary.has_content)
    (allowed,) = (useful & (counts >= FEWEST_POSTS)).nonzero()
    words_then_commonest = np.lexsort((-counts[allowed], ~single[allowed]))
    kept = np.sort(allowed[words_then_commonest[:_MOST_TERMS]])
    return vocabulary.subset(kept), roles[kept], counts[kept]


def _uses(writings: Sequence[Writing]) -> tuple[Vocabulary, csr_array]:
    """The terms that several writings share, and a row for each writing with a 1 for each term in it."""
    by_writing = chain.from_iterable(
        (terms.hashes[start:end] for start, end in pairwise(terms.bounds))
        for terms in map(extract_terms, blocks(writings))
    )
    vocabulary, terms, bounds = index_terms(
        shared_terms(by_writing, most=100_000), map(extract_terms, blocks(writings))
    )
    uses = csr_array((np.ones(len(terms), np.int32), terms, bounds), shape=(len(writings), len(vocabulary)))
    uses.sum_duplicates()
    return vocabulary, uses.sign()


def _role(spelling: str) -> int:
    return _ROLE_OF.get(bare(spelling), scorer.PAIR if " " in spelling else scorer.WORD)
