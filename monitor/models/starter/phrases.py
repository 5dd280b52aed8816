"""The starter's phrases: model-written for this project, in English, and not clinically validated.

Each is a regular expression over lower-case text without apostrophes. It gives only the predicate:
`signs.py` decides whether the writer says it, and of themselves. A group under `*` never gives back what
it has matched, which keeps matching linear, so what follows one must not begin as the group does.

Stored evidence counts signs by their place in `SIGNS`, so a new sign goes at the end.
"""

from typing import NamedTuple

CONCERNS = SUICIDE, SELF_HARM, DEPRESSION, EATING_DISORDER, ADDICTION = (
    "suicide",
    "self-harm",
    "depression",
    "eating-disorder",
    "addiction",
)


class Sign(NamedTuple):
    name: str
    concern: str
    points: float
    """Where two signs start at the same word, only the one with more points counts."""
    phrases: tuple[str, ...]
    doubtful: bool = False
    """Whether every one of its phrases also has a harmless use."""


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
_SUBSTANCE = (
    "(?:alcohol|booze|drinking|drugs|heroin|meth|cocaine|coke|crack|fentanyl|opiates|opioids|oxy|oxycodone"
    "|painkillers|pain pills|pills|benzos|xanax|adderall|ketamine|kratom|weed|cannabis|gambling)"
)
_DISORDER = "(?:anorexia|bulimia|ednos|osfed|arfid|(?:an? )?(?:binge )?eating disorder)"
_SUFFER = "(?:suffer|struggl|deal|liv)(?:e|ed|ing)? (?:from|with)"
_PILLS = "(?:sleeping )?(?:pills|tablets|painkillers|paracetamol|tylenol)"
_BODY = "(?:arms?|wrists?|thighs?)"

# Model files that hold only these signs must go on deciding as they did, so their phrases never change.
FIRST_SIGNS = (
    Sign(
        "diagnosis of depression",
        DEPRESSION,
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
        SUICIDE,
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
        SUICIDE,
        3.8,
        (
            "(?:want to|wanna|wanted to|wanting to) (?:just )?(?:die|disappear forever)(?! (?:of|laughing))",
            "wish i could (?:just )?die",
            "cut myself again",
            "(?:cutting|harming|hurting|burning) myself",
            f"{_WANT} (?:cut|hurt|harm) myself",
            "self-? ?harm(?:ed|ing)?",
            "overdosed",
        ),
        doubtful=True,
    ),
    Sign(
        "own depression",
        DEPRESSION,
        1.5,
        (
            f"my (?:own )?{_ILLNESS}",
            f"(?:have|had|got|battling|battled|fighting|fought) {_ILLNESS}",
            f"(?:suffer|struggl|deal|dealt|liv|cop)(?:e|ed|ing)? (?:from|with) {_ILLNESS}",
        ),
    ),
    Sign(
        "antidepressants",
        DEPRESSION,
        1.0,
        (f"(?:on|take|taking|took|started|prescribed|tried) {_DRUG}", f"my {_DRUG}", f"me on {_DRUG}"),
    ),
    Sign(
        "hopelessness",
        DEPRESSION,
        1.0,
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
        DEPRESSION,
        1.0,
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
        DEPRESSION,
        1.0,
        (
            f"(?:{_DONT}|cant) (?:enjoy|care about|feel|look forward to) anything",
            "(?:lost|losing|no) (?:all )?interest in (?:everything|anything|life|things)",
            "nothing (?:makes me happy|interests me|brings me joy|excites me)",
            "no motivation",
        ),
    ),
    Sign(
        "low mood",
        DEPRESSION,
        0.75,
        (
            f"(?:depressed|miserable){_NOT_OF_OTHERS}",
            f"{_FEEL}(?:empty|numb|sad|low|down|nothing)",
            "(?:dead|empty) inside",
        ),
    ),
    Sign(
        "crying",
        DEPRESSION,
        0.75,
        (
            "(?:cry|cried|crying) (?:myself to sleep|for no reason|all (?:day|night|the time))",
            "(?:cry|cried|crying) every (?:day|night)",
            f"{_CANT} stop crying",
        ),
    ),
    Sign(
        "isolation",
        DEPRESSION,
        0.75,
        (
            f"{_FEEL}(?:alone|isolated|unloved)",
            "(?:lonely|so alone|no friends|no one to talk to|isolating myself)",
            "(?:nobody|no one) (?:cares about|loves|would miss|will miss) me",
        ),
    ),
    Sign(
        "poor sleep",
        DEPRESSION,
        0.25,
        (f"{_CANT} (?:fall a)?sleep", "(?:my )?insomnia", "(?:sleep|sleeping) all day"),
    ),
    Sign(
        "no energy",
        DEPRESSION,
        0.25,
        (
            "no energy",
            f"{_CANT} get out of bed",
            "(?:always (?:tired|exhausted)|(?:tired|exhausted) all the time)",
            "(?:stay|stayed|lie|lay) in bed all day",
        ),
    ),
    Sign(
        "poor appetite",
        DEPRESSION,
        0.25,
        ("(?:no|lost my) appetite", "(?:barely|hardly) eat(?:ing)?", "stopped eating"),
    ),
    Sign("poor concentration", DEPRESSION, 0.25, (f"{_CANT} (?:concentrate|focus|think straight)",)),
)

SIGNS = (
    *FIRST_SIGNS,
    Sign(
        "suicide plan or attempt",
        SUICIDE,
        4.0,
        (
            "(?:took|taken|swallowed) "
            f"(?:all (?:of )?(?:my|the)|a (?:whole )?(?:bottle|handful) of) {_PILLS}",
            "(?:took|taken) an overdose",
            "overdosed(?! on)",
            f"{_WANT} (?:overdose|off myself|slit my wrists|ctb)",
            "(?:wrote|written|writing) (?:a|my|the) (?:suicide|goodbye) (?:note|letter)s?",
            f"(?:{_THINK}|considering) (?:(?:unaliving|offing|hanging) myself|overdosing|kms)",
            "sewer ?slidal",
            "(?:hope|wish) i (?:(?:could|would|just) )*"
            "(?:(?:never|not|dont|wouldnt) wake up|die in my sleep)",
            f"{_WANT} (?:go to sleep|fall asleep|sleep) and (?:never|not) wake up",
            f"{_WANT} be dead",
        ),
    ),
    Sign(
        "no reason to live",
        SUICIDE,
        2.75,
        (
            "better off (?:without me|if i (?:was|were) (?:dead|gone))",
            "(?:nobody|no one) (?:would|will) (?:miss me|notice|care) "
            "(?:if|when) (?:i died?|i was gone|im gone)",
            "(?:no reason to live|nothing (?:left )?to live for|no will to live)",
            "(?:tired of|done with) (?:being alive|living)(?! (?:in|with|here|at|on)\\b)",
        ),
    ),
    Sign(
        "self-harm",
        SELF_HARM,
        4.0,
        (
            "(?:cut|burned|burnt|harmed) myself (?:again|on purpose)(?! (?:shaving|cooking|chopping))",
            "(?:cutting|harming|burning) myself(?! (?:shaving|off|out|some|short|a|on|while|with the))",
            f"(?:{_WANT}|urges? to) (?:(?:cut|harm) myself|self-? ?harm|cut again)(?! (?:off|some|a))",
            "self-? ?harm(?:ed|ing)?",
            "my self-? ?harm",
            "relapsed (?:on|with|into) (?:sh|cutting|self-? ?harm)",
            "(?:started cutting again|cut too deep)",
            f"(?:cutting|slashed) my {_BODY}",
        ),
    ),
    Sign(
        "eating disorder",
        EATING_DISORDER,
        4.0,
        (
            f"diagnosed (?:me )?with {_OTHER_ILLNESSES}{_DISORDER}",
            f"(?:have had|(?<=ive )had|have|got|developed|battling|{_SUFFER}) {_DISORDER}",
            f"my {_DISORDER}",
            f"(?:anorexic|bulimic){_NOT_OF_OTHERS}",
        ),
    ),
    Sign(
        "purging or starving",
        EATING_DISORDER,
        2.5,
        (
            "(?:make|made|making|force|forced|forcing) myself (?:to )?(?:throw up|vomit|puke|purge)",
            "bing(?:e|ed|ing|eing) and purg(?:e|ed|ing)",
            "purg(?:ed|ing) (?:again|twice|after|every day|everything i ate|my (?:dinner|lunch|food|meals?))",
            "starv(?:e|ed|ing) myself",
            "(?:abuse|abused|abusing) laxatives",
            "my ugw",
        ),
    ),
    Sign(
        "addiction",
        ADDICTION,
        4.0,
        (
            "(?<!like )an? (?:functioning |high functioning )?alcoholic"
            "(?! (?:drink|beverage|father|mother|parent)s?)",
            "an? (?:drug|heroin|meth|cocaine|coke|opiate|opioid|gambling) addict",
            f"(?:addicted to|hooked on|dependent on) {_SUBSTANCE}(?<!coke)",
            f"(?:my|have an?|{_SUFFER} an?) {_SUBSTANCE} (?:addiction|problem)",
            f"(?:my|{_SUFFER}) (?:alcoholism|substance abuse)",
            f"{_SUFFER} addiction",
            "diagnosed (?:me )?with (?:an? )?(?:alcohol|substance|opioid) use disorder",
            f"relapsed on {_SUBSTANCE}",
        ),
    ),
    Sign(
        "heavy use or withdrawal",
        ADDICTION,
        1.0,
        (
            f"{_CANT} (?:stop|quit) (?:drinking|using|gambling)(?= (?:and|even|but|no matter)\\b|(?! \\w))",
            "(?:drink|drinking|drunk|high) every (?:single )?(?:day|night|morning)",
            "(?:drink|drank|drinking) (?:myself to (?:sleep|death)|until i (?:black|pass)(?:ed)? out)",
            f"(?:going through|in) (?:{_SUBSTANCE} withdrawals?|withdrawals? from {_SUBSTANCE})",
        ),
    ),
    # It has no phrases: a writing shows it by a very high trained score for suicide.
    CRISIS_LANGUAGE := Sign("language of severe distress", SUICIDE, 4.0, ()),
)
