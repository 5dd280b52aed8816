"""The starter's phrases: model-written for this project, in English, and not clinically validated.

Each is a regular expression over lower-case text without apostrophes. It gives only the predicate:
`signs.py` decides whether the writer says it, and of themselves. A group under `*` never gives back what
it has matched, which keeps matching linear, so what follows one must not begin as the group does.
"""

from typing import NamedTuple


class Sign(NamedTuple):
    name: str
    points: float
    phrases: tuple[str, ...]


_CANT = "(?:cant|cannot|can not|couldnt|can barely|can hardly|unable to|struggle to|struggling to)"
_DONT = "(?:dont|do not|no longer)"
_WANT = "(?:wanna|gonna|(?:want|wanted|wanting|going|ready|about|need|plan|planning|decided) to)"
_TRIED = "(?:tried|attempted) to"
_THINK = "(?:(?:cant|cannot) stop )?(?:think|thinking|thought|thoughts) (?:a lot |seriously )?(?:about|of)"
_NOT_OF_OTHERS = r"(?! (?:friend|patient|client|student|teen|child|girlfriend|boyfriend)s?\b)"
_OTHER_ILLNESSES = "(?:(?:anxiety|gad|adhd|add|c?ptsd|ocd|bpd|autism|insomnia)(?:,? and|,| &) )*"
_FEEL = "(?:feel|feeling|felt) (?:(?:so|very|really|completely|totally|utterly|pretty|just|kind of) )*"
_ILLNESS = (
    "(?:(?:major|severe|clinical|chronic|postpartum|postnatal|crippling|bad|anxiety and) )*"
    "(?:depression|depressive disorder|dysthymia|mdd)"
)
_DRUG = (
    "(?:anti-? ?depressants?|ssris?|sertraline|zoloft|fluoxetine|prozac|citalopram|celexa|escitalopram"
    "|lexapro|paroxetine|paxil|venlafaxine|effexor|bupropion|wellbutrin|mirtazapine|duloxetine|cymbalta)"
)
_DYING = "(?:killing myself|ending it all|ending my life|taking my (?:own )?life)"
_SUICIDE = f"(?:(?:committing )?suicide(?! (?:prevention|awareness|rate|squad))|{_DYING})"

SIGNS = (
    Sign(
        "diagnosis of depression",
        4.0,
        (
            f"diagnosed (?:me )?with {_OTHER_ILLNESSES}{_ILLNESS}",
            f"diagnosis of {_ILLNESS}",
            f"my {_ILLNESS} diagnosis",
            "clinically depressed",
            f"(?:hospitali[sz]ed|treated|in therapy|in treatment|on medication|on meds) for {_ILLNESS}",
        ),
    ),
    Sign(
        "thoughts of suicide",
        4.0,
        (
            f"suicidal{_NOT_OF_OTHERS}",
            "(?:struggl|deal|liv)(?:e|ed|ing)? with suicidal (?:thoughts|ideation)",
            f"(?:{_WANT}|{_TRIED}|try to|should|will|might) (?:just )?(?:(?:kill|hang|unalive) myself|kms)",
            r"(?<=\bill )(?:just )?kill myself",
            f"(?:tried|feel like|felt like) {_DYING}",
            f"{_DYING} (?:tonight|tomorrow|soon)",
            f"(?:{_WANT}|{_TRIED}) (?:just )?(?:end it all|end my life|take my (?:own )?life|commit suicide)",
            f"(?:{_THINK}|considering|considered|contemplating|contemplated|attempted|planning) {_SUICIDE}",
            "my (?:(?:last|first|own) )?suicid(?:e attempts?|e note|al thoughts|al ideation)",
            f"{_DONT} (?:want to|wanna) (?:be alive|exist|(?:live|wake up|be here) any ?more)",
            rf"{_DONT} (?:want to|wanna) live(?: any longer|(?! \w))",
            "wish i (?:was|were|had) (?:dead|never (?:been )?born)",
            "better off dead",
        ),
    ),
    Sign(
        "wish to die or self-harm",
        2.5,
        (
            "(?:want to|wanna|wanted to|wanting to) (?:just )?(?:die|disappear forever)(?! (?:of|laughing))",
            "wish i could (?:just )?die",
            "cut myself again",
            "(?:cutting|harming|hurting|burning) myself",
            f"{_WANT} (?:cut|hurt|harm) myself",
            "self-? ?harm(?:ed|ing)?",
            "overdosed",
        ),
    ),
    Sign(
        "own depression",
        2.0,
        (
            f"my (?:own )?{_ILLNESS}",
            f"(?:have|had|got|battling|battled|fighting|fought) {_ILLNESS}",
            f"(?:suffer|struggl|deal|dealt|liv|cop)(?:e|ed|ing)? (?:from|with) {_ILLNESS}",
        ),
    ),
    Sign(
        "antidepressants",
        2.0,
        (f"(?:on|take|taking|took|started|prescribed|tried) {_DRUG}", f"my {_DRUG}", f"me on {_DRUG}"),
    ),
    Sign(
        "hopelessness",
        1.5,
        (
            f"{_FEEL}(?:hopeless|trapped|helpless)",
            "(?:no|lost all|lost|given up) hope",
            "(?:no reason to live|nothing to live for|no will to live|given up on life)",
            f"(?:{_DONT}|cant) see (?:the|a|any) (?:point (?:of|in) (?:living|life|anything|trying)|future)",
            f"{_CANT} (?:go on|take (?:it|this) any ?more|do this any ?more|keep going)",
            "my life is (?:pointless|meaningless|over|worthless|hopeless)",
            "tired of (?:living|life|being alive)",
        ),
    ),
    Sign(
        "worthlessness",
        1.5,
        (
            "(?:hate|loathe|despise) (?:myself|my life)(?! for)",
            "(?:worthless|unlovable)",
            f"{_FEEL}useless",
            "a (?:(?:complete|total|huge) )?(?:burden|failure|waste of space)",
            "better off without me",
        ),
    ),
    Sign(
        "loss of interest",
        1.5,
        (
            f"(?:{_DONT}|cant) (?:enjoy|care about|feel|look forward to) anything",
            "(?:lost|losing|no) (?:all )?interest in (?:everything|anything|life|things)",
            "nothing (?:makes me happy|interests me|brings me joy|excites me)",
            "no motivation",
        ),
    ),
    Sign(
        "low mood",
        1.0,
        (
            f"(?:depressed|miserable){_NOT_OF_OTHERS}",
            f"{_FEEL}(?:empty|numb|sad|low|down|nothing)",
            "(?:dead|empty) inside",
        ),
    ),
    Sign(
        "crying",
        1.0,
        (
            "(?:cry|cried|crying) (?:myself to sleep|for no reason|all (?:day|night|the time))",
            "(?:cry|cried|crying) every (?:day|night)",
            f"{_CANT} stop crying",
        ),
    ),
    Sign(
        "isolation",
        1.0,
        (
            f"{_FEEL}(?:alone|isolated|unloved)",
            "(?:lonely|so alone|no friends|no one to talk to|isolating myself)",
            "(?:nobody|no one) (?:cares about|loves|would miss|will miss) me",
        ),
    ),
    Sign("poor sleep", 0.5, (f"{_CANT} (?:fall a)?sleep", "(?:my )?insomnia", "(?:sleep|sleeping) all day")),
    Sign(
        "no energy",
        0.5,
        (
            "no energy",
            f"{_CANT} get out of bed",
            "(?:always (?:tired|exhausted)|(?:tired|exhausted) all the time)",
            "(?:stay|stayed|lie|lay) in bed all day",
        ),
    ),
    Sign(
        "poor appetite", 0.5, ("(?:no|lost my) appetite", "(?:barely|hardly) eat(?:ing)?", "stopped eating")
    ),
    Sign("poor concentration", 0.5, (f"{_CANT} (?:concentrate|focus|think straight)",)),
)

# The phrases are tried only where one of these stands, so every wording must begin with one.
# A test checks that.
OPENINGS = (
    "a burden|a complete|a failure|a huge|a total|a waste|about to|always|attempted|barely|battl|better off"
    "|burning|can barely|can hardly|can not|cannot|cant|clinically|consider|contemplat|cop|couldnt|cried|cry"
    "|cut|dead|deal|decided|depressed|despise|diagnos|do not|dont|empty|ending|exhausted|feel|felt|fighting"
    "|fought|given up|going to|gonna|got|had|hardly|harming|hate|have|hospitali|hurting|in therapy"
    "|in treatment|insomnia|isolating|just kill|kill|lay|lie|liv|loathe|lonely|losing|lost|me on|might"
    "|miserable|my |need to|no |nobody|nothing|on |overdosed|plan|prescribed|ready|self|should|sleep|so alone"
    "|started|stay|stopped|struggl|suffer|suicidal|take|taking|think|thought|tired|took|treated|tried|try to"
    "|unable|unlovable|wanna|want|will|wish|worthless"
)
